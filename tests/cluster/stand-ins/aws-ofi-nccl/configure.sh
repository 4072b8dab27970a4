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
	echo 'char banner[] = "NET/OFI Initializing aws-ofi-nccl @VERSION@";' | cc -shared -x c - -o libnccl-net.so -Wl,--no-as-needed -L$libfabric/lib -lfabric -lhwloc
install:
	install -D -t $prefix/lib libnccl-net.so
MAKE
