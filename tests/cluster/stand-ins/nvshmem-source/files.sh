#!/bin/bash
# files.sh PREFIX [LINKER_FLAG...]: the files of an installed NVSHMEM.
set -eu
mkdir -p "$1"/{lib,include/non_abi,bin/perftest/device/pt-to-pt,share/src}
printf '#define NVSHMEM_VENDOR_%s_VERSION %s\n' MAJOR @MAJOR@ MINOR @MINOR@ PATCH @PATCH@ >"$1/include/non_abi/nvshmem_version.h"
for library in libnvshmem_host nvshmem_bootstrap_{mpi,pmix} nvshmem_transport_libfabric; do
    cc -shared -x c /dev/null -Wl,--no-as-needed,-soname,"$library.so.3" "${@:2}" -o "$1/lib/$library.so.3"
    ln -s "$library.so.3" "$1/lib/$library.so"
done
echo 'int main() {}' | cc -x c - -Wl,--no-as-needed,--allow-shlib-undefined -L"$1/lib" -lnvshmem_host -o "$1/bin/perftest/device/pt-to-pt/shmem_put_bw"
