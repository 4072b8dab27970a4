#!/bin/bash
# Installs the files that pack.sh put beside it, after checking its flags as this release does.
set -eu
fail() { echo "$*" >&2; exit 1; }
minor='@MINOR@'
for flag; do
    case $flag in
        -y | --skip-kmod | --skip-limit-conf | --no-verify) ;;
        --disable-build-ngc) ((minor == 48)) || fail "unrecognized option '$flag'" ;;
        --disable-ngc) ((minor >= 48)) || fail "unrecognized option '$flag'" ;;
        *) fail "unrecognized option '$flag'" ;;
    esac
done
for needed in -y --skip-kmod --no-verify; do
    [[ " $* " == *" $needed "* ]] || fail "a container needs $needed"
done
((minor != 48)) || [[ $* == *--disable-build-ngc* ]] || fail "libfabric1-aws : Depends: ibverbs-providers (>= 59) but it is not installable"
compgen -G '/var/lib/apt/lists/*Packages*' >/dev/null || fail "E: Unable to locate package environment-modules"
cp -a amazon /opt
cp -a rdma-core/. /usr/lib/x86_64-linux-gnu
echo '# EFA installer version: @VERSION@' >/opt/amazon/efa_installed_packages
dirname "$(find /opt/amazon/ofi-nccl -name libnccl-net.so)" >/etc/ld.so.conf.d/100_ofinccl.conf
printf '/opt/amazon/%s/lib\n' efa openmpi >/etc/ld.so.conf.d/000_efa.conf
ldconfig
