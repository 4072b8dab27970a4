#!/bin/bash
# pack.sh KIND VERSION ARCHIVE TOOLS: makes one download for the mirror. Only git's archives are
# compressed; tar tells by the contents.
set -euo pipefail
kind=$1 version=$2 archive=$(realpath -m "$3") tools=$4
here=$(dirname "$(realpath "$0")")
IFS=.- read -r major minor patch _ <<<"$version"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/top" "${archive%/*}"
cd "$work/top"

take() {
    cp -a "$here/$1/." .
    find . -type f -exec sed -i "s/@VERSION@/$version/; s/@MAJOR@/$major/; s/@MINOR@/$minor/; s/@PATCH@/$patch/" {} +
}

efa_files() {
    local mpi=amazon/openmpi plugin=amazon/ofi-nccl/lib libmpi
    # Open MPI is this host's real one, as the workload must link against it.
    libmpi=$(mpicc --showme:libdirs)/libmpi.so
    mkdir -p $mpi/{bin,lib}
    cp -rL "$(mpicc --showme:incdirs | cut -d ' ' -f 1)" $mpi/include
    cp -L "$libmpi" $mpi/lib/libmpi.so.40
    ln -s libmpi.so.40 $mpi/lib/libmpi.so
    ldd "$libmpi" | grep -o -E '/\S*/lib(open-|event)\S*' | xargs cp -L -t $mpi/lib
    mv mpicc.sh $mpi/bin/mpicc

    mkdir -p amazon/{efa,pmix}/lib rdma-core
    cp -L "$(pkg-config --variable=libdir pmix)/libpmix.so.2" amazon/pmix/lib
    ldd amazon/pmix/lib/libpmix.so.2 | grep -o -E '/\S*/libmunge\S*' | xargs -r cp -L -t amazon/pmix/lib

    # AWS's libfabric for each installer, or for the newest the nearest that can be had, and its plugin.
    local -A libfabrics=([38]=1.22.0 [43]=2.1.0 [48]=2.4.0 [51]=2.6.0)
    local -A bundled=([38]=1.13.2 [43]=1.16.3 [48]=1.19.0 [51]=1.22.0)
    local libfabric=$tools/libfabric-${libfabrics[$minor]}
    cp -a "$libfabric"/lib/libfabric.so.* amazon/efa/lib
    ln -s libfabric.so.1 amazon/efa/lib/libfabric.so
    # Of these packages, only the oldest has the headers.
    mkdir -p amazon/efa/include/rdma
    cp "$tools"/libfabric-1.22.0/include/rdma/f* amazon/efa/include/rdma
    cp -L "$libfabric"/lib/lib{efa.so.1,ibverbs.so.1,rdmacm.so.1,nl-3.so.200,nl-route-3.so.200,atomic.so.1} rdma-core
    ((minor >= 44)) || plugin+=/x86_64-linux-gnu
    mkdir -p $plugin
    cc -shared -fPIC -DVERSION="\"${bundled[$minor]}\"" -Iamazon/efa/include "$here/aws-ofi-nccl/plugin.c" \
        -o $plugin/libnccl-net.so -Lamazon/efa/lib -lfabric
}

# nvshmem_files FOLDER: NVIDIA's headers and libraries of this release, at their own paths. A wheel has no
# perftests, so those are of 3.5.19, the one release whose whole archive can be had, with its CUDA 12.
nvshmem_files() {
    local wheel=$tools/nvshmem-$version/nvidia/nvshmem
    mkdir -p "$1"/{lib,bin,share/src}
    cp -r "$wheel/include" "$1"
    cp "$wheel"/lib/*.so.? "$1/lib"
    ln -s libnvshmem_host.so.3 "$1/lib/libnvshmem_host.so"
    ((minor < 7)) || cp "$tools/cudart-12/nvidia/cuda_runtime/lib/libcudart.so.12" "$1/lib"
    if ((minor == 7)); then
        cp -r "$tools/nvshmem/bin/perftest" "$1/bin"
    elif ((minor > 7)); then
        # All of them come to 500 MB.
        tar -C "$tools/nvshmem" -c bin/perftest/{device/pt-to-pt/shmem_put_bw,host/coll/alltoall_on_stream} | tar -C "$1" -x
    else
        # An older library lacks symbols that those need.
        mkdir -p "$1/bin/perftest/device/pt-to-pt"
        cc -x c - -Wl,--no-as-needed,--allow-shlib-undefined -L"$1/lib" -lnvshmem_host \
            -o "$1/bin/perftest/device/pt-to-pt/shmem_put_bw" <<<'int main() {}'
    fi
}

case $kind in
    gdrcopy | nccl-tests)
        take "$kind"
        if [[ $kind == nccl-tests ]]; then
            touch src/common.h
            ((minor < 17)) || echo "#define NCCL_TESTS_VERSION \"$version\"" >src/common.h
        fi
        git init --quiet
        git add .
        git -c user.name=test -c user.email=test@localhost commit --quiet --message "$version"
        git archive --prefix="$kind-$version/" --output="$archive" HEAD
        exit
        ;;
    nccl) take nccl && mkdir released && cp -r "$tools/nccl-${version%-*}"/nvidia/nccl/{include,lib} released ;;
    aws-ofi-nccl) take "$kind" && cp configure.sh configure && echo "$version" >.release_version ;;
    efa) take efa && efa_files ;;
    ucx)
        take ucx
        mkdir contrib released
        mv configure.sh contrib/configure-release-mt
        cp -a "$tools"/ucx/{bin,include,lib} released
        # It needs a newer C++ library than Debian 12 has.
        rm released/bin/io_demo
        ;;
    realm | rust) take "$kind" ;;
    nvshmem-source)
        take "$kind"
        nvshmem_files released
        # NVIDIA's is for another PMIx, and a build from source links the image's own.
        cc -shared -fPIC -x c - -o released/lib/nvshmem_bootstrap_pmix.so.3 -L"$(pkg-config --variable=libdir pmix)" -lpmix \
            <<<'int PMIx_Initialized(void); int start(void) { return PMIx_Initialized(); }'
        ;;
    nvshmem) nvshmem_files . ;;
    cufftmp)
        # From 12.1, NVIDIA's archive has a folder for CUDA's major version; its wheel has the same files.
        folder=lib/$( ((major < 12)) || echo 13)
        mkdir -p "$folder"
        cp -r "$(find "$tools/cufftmp-$version" -name include -type d -print -quit)" .
        find "$tools/cufftmp-$version" -name 'libcufftMp.so.*' -exec cp -t "$folder" {} +
        ln -s "libcufftMp.so.$major" "$folder/libcufftMp.so"
        ;;
    *) echo "pack: unknown kind $kind" >&2 && exit 1 ;;
esac
tar -C "$work" -cf "$archive" top
