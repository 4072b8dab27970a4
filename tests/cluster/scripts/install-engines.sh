#!/usr/bin/env bash
# Installs what the tests of engines and registries need, on Debian 12, as root.
set -euo pipefail

tools=${FABRICBENCH_TEST_TOOLS:-/var/tmp/fabricbench-test-tools}
servers=$tools/servers

if [[ ! -e $servers/.installed ]]; then
    apt-get update -q
    DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends socat openssl openssh-client libwrap0
    # These two are only unpacked, since installing them would start servers on every interface.
    rm -rf "$servers"
    mkdir -p "$servers"
    (cd "$servers" && apt-get download -q -o APT::Sandbox::User=root docker-registry openssh-server)
    for package in "$servers"/*.deb; do dpkg-deb --extract "$package" "$servers"; done
    rm "$servers"/*.deb
    touch "$servers/.installed"
fi

# Each is a folder, and the package that goes in it.
for pair in podman:podman=5.8 squashfs-4.7.4:squashfs-tools=4.7.4 apptainer:apptainer=1.4; do
    prefix=$tools/${pair%%:*}
    [[ ! -e $prefix/.installed ]] || continue
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${pair#*:}"
    touch "$prefix/.installed"
done
