#!/bin/bash
set -eu
fail() { echo "configure: error: $*" >&2; exit 1; }
for flag; do
    case $flag in
        --prefix=*) prefix=${flag#*=} ;;
        --with-libfabric=*) libfabric=${flag#*=} ;;
        --with-cuda=* | --with-gdrcopy=*) [[ -d ${flag#*=}/include ]] || fail "nothing at $flag" ;;
        --enable-platform-aws | --disable-tests) ;;
        *) fail "unrecognized option: $flag" ;;
    esac
done
[[ -e /usr/include/hwloc.h ]] || fail "Hwloc not found"
cat >Makefile <<MAKE
all:
	cc -shared -fPIC -DVERSION='"$(cat .release_version)"' -I$libfabric/include plugin.c -o libnccl-net.so -L$libfabric/lib -lfabric -Wl,--no-as-needed -lhwloc
install:
	install -D -t $prefix/lib libnccl-net.so
MAKE
