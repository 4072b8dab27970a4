#!/usr/bin/env bash
# Makes the Docker image fabricbench-test-base: a minimal Debian with this host's Rust toolchain and
# CA certificates. It is bootstrapped, since no image registry can be assumed.
set -euo pipefail

image=fabricbench-test-base
docker info >/dev/null || { echo "base-image: a running Docker engine is needed" >&2; exit 1; }
# An image or compiled crates from another script or compiler would hide what a new machine meets.
recipe=$({ cat "$0"; rustc --version; } | sha256sum | cut -c1-12)
[[ $(docker image inspect --format '{{.Config.Labels.recipe}}' "$image" 2>/dev/null) != "$recipe" ]] || exit 0

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase --include=ca-certificates bookworm "$root" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >/dev/null
rm -f "$root"/var/cache/apt/archives/*.deb

find /usr/local/share/ca-certificates -name '*.crt' -exec cp {} "$root/usr/local/share/ca-certificates" \;
chroot "$root" update-ca-certificates >/dev/null

# A dozen stages install packages. Lists that are kept, and no fsync, save minutes in all.
mkdir -p "$root/var/cache/apt-lists/partial"
echo 'Dir::State::Lists "/var/cache/apt-lists"; Acquire::Languages "none";' >"$root/etc/apt/apt.conf.d/kept-lists"
echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/no-fsync"
rm -rf "$root"/var/lib/apt/lists/*
chroot "$root" apt-get update -qq
# The stand-in for EFA's installer must still see whether a recipe has just updated them.
echo 'APT::Update::Post-Invoke { "touch /var/lib/apt/lists/updated_Packages"; };' >>"$root/etc/apt/apt.conf.d/kept-lists"
# As in Debian's and Ubuntu's own images.
echo 'DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb"; };' >"$root/etc/apt/apt.conf.d/no-archives"

# Some storage drivers walk every file for each layer of each image. dpkg's `*` also matches `/`,
# and `llvm-*` would take clang's own stddef.h.
for unread in /usr/share/{doc,man,locale,zoneinfo,info} '/usr/share/cmake-*/Help' '/usr/lib/llvm-??/include'; do
    echo "path-exclude=$unread/*" >>"$root/etc/dpkg/dpkg.cfg.d/fewer-files"
done
rm -rf "$root"/usr/share/{doc,locale,zoneinfo,info}/*
find "$root/usr/share/man" ! -type d -delete

toolchain=$(rustc --print sysroot)
host=$(rustc --print host-tuple)
mkdir -p "$root"/opt/base-rust/{bin,lib/rustlib}
cp -a "$toolchain"/bin/{cargo,rustc} "$root/opt/base-rust/bin"
cp -a "$toolchain"/lib/*.so* "$root/opt/base-rust/lib"
cp -a "$toolchain/lib/rustlib/$host" "$root/opt/base-rust/lib/rustlib"

# Every image on this base has the same compiler and MPI, so they may share the workload's compiled
# dependencies, in the recipes' cache mount. Unoptimised, they compile in a third of the time.
tar -C "$root" -c . | docker import \
    --change 'ENV PATH=/opt/base-rust/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
    --change 'ENV CARGO_PROFILE_RELEASE_OPT_LEVEL=0' \
    --change "ENV CARGO_BUILD_BUILD_DIR=/var/cache/cargo/$recipe" --change "LABEL recipe=$recipe" - "$image"
