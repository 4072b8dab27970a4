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
    sed -i "s/@VERSION@/$version/; s/@MAJOR@/$major/; s/@MINOR@/$minor/; s/@PATCH@/$patch/" ./*
}

# library PATH [CC_FLAG...], with its source on standard input.
library() {
    mkdir -p "${1%/*}"
    cc -shared -x c - -Wl,-soname,"${1##*/}" -o "$@"
    [[ $1 == *.so ]] || ln -s "${1##*/}" "${1%.so.*}.so"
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

    printf 'FABRIC_1.%s {};\n' $(seq 0 $((minor < 39 ? 7 : 8))) >"$work/versions"
    library amazon/efa/lib/libfabric.so.1 -Wl,--version-script="$work/versions" </dev/null
    library amazon/pmix/lib/libpmix.so.2 </dev/null
    local -A bundled=([38]=1.13.2 [43]=1.16.3 [48]=1.19.0 [51]=1.22.0)
    ((minor >= 44)) || plugin+=/x86_64-linux-gnu
    library $plugin/libnccl-net.so <<<"char banner[] = \"NET/OFI Initializing aws-ofi-nccl ${bundled[$minor]}\";"
}

case $kind in
    gdrcopy | nccl | nccl-tests)
        take "$kind"
        if [[ $kind == nccl-tests ]]; then
            mkdir src
            touch src/common.h
            ((minor < 17)) || echo "#define NCCL_TESTS_VERSION \"$version\"" >src/common.h
        fi
        git init --quiet
        git add .
        git -c user.name=test -c user.email=test@localhost commit --quiet --message "$version"
        git archive --prefix="$kind-$version/" --output="$archive" HEAD
        exit
        ;;
    aws-ofi-nccl) take "$kind" && mv configure.sh configure ;;
    efa) take efa && efa_files ;;
    ucx) take ucx && mkdir contrib && mv configure.sh contrib/configure-release-mt ;;
    nvshmem-source | realm | rust) take "$kind" ;;
    nvshmem-wheel)
        # The headers and libraries are NVIDIA's, at their own paths. A wheel has no perftests.
        wheel=$tools/nvshmem-$version/nvidia/nvshmem
        mkdir -p lib bin/perftest/device/pt-to-pt
        cp -r "$wheel/include" .
        cp "$wheel"/lib/{libnvshmem_host,nvshmem_bootstrap_{mpi,pmix},nvshmem_transport_libfabric}.so.? lib
        ln -s libnvshmem_host.so.3 lib/libnvshmem_host.so
        cc -x c - -Wl,--no-as-needed,--allow-shlib-undefined -Llib -lnvshmem_host -o bin/perftest/device/pt-to-pt/shmem_put_bw <<<'int main() {}'
        ;;
    nvshmem-real)
        tar -C "$tools" --exclude='*.cubin' --exclude='*.bc' --exclude=examples -cf "$archive" nvshmem/{bin,lib,include,share}
        exit
        ;;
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
