# shellcheck shell=bash
# The checks of each component and of the whole image, and the manifest of what they found.
# A build has no GPU driver, so versions are read from headers and files.

manifest=/etc/fabricbench/manifest.json
found_components=()
found_programs=()

fail() {
    echo "fabricbench: $*" >&2
    return 1
}

# defines HEADER NAME...: the macros' numbers, dotted.
defines() {
    local header=$1 name numbers=() IFS=.
    for name in "${@:2}"; do
        numbers+=("$(sed -n -E "s/^#\s*define\s+$name\s+\(?([0-9]+).*/\1/p" "$header" | head -n 1)")
    done
    echo "${numbers[*]}"
}

# defines_under FOLDER HEADER NAME...: the same from the first header of that name that has them all.
# Releases move their headers, and some leave one behind that only includes the new one.
defines_under() {
    local header version
    while IFS= read -r header; do
        version=$(defines "$header" "${@:3}")
        [[ ! $version =~ ^[0-9]+(\.[0-9]+)+$ ]] || { echo "$version" && return; }
    done < <(find "$1" -name "$2" | sort)
}

# cuda_version FOLDER: NVIDIA's runtime images have no header, and their library has the version in its name.
cuda_version() {
    local code header=$1/include/cuda_runtime_api.h
    if [[ -f $header ]]; then
        code=$(defines "$header" CUDART_VERSION)
        [[ -n $code ]] && echo "$((code / 1000)).$((code % 1000 / 10))"
    else
        link_version "$1"/lib64/libcudart.so.* | cut -d . -f 1,2
    fi
}

# version_after TEXT FILE: the dotted number that follows TEXT. A file that is added to has it last.
version_after() {
    grep -a -o -E "$1v?[0-9]+(\.[0-9]+)+" "$2" | tail -n 1 | grep -o -E '[0-9]+(\.[0-9]+)+$'
}

version_if_stated() {
    if [[ -f $2 && ! -s $2 ]]; then echo unstated; else version_after "$@"; fi
}

# link_version LIBRARY.so: the version in the name of the file that it leads to.
link_version() {
    local file
    file=$(readlink -e "$1") && echo "${file##*.so.}"
}

# component NAME ORIGIN PINNED EXPECTED FOUND [CHANGES]: EXPECTED is the part of PINNED that can be read
# back, and CHANGES is JSON.
component() {
    local name=$1 origin=$2 pinned=$3 expected=$4 found=$5 changes=${6:-null} sha256=''
    [[ ! -f /tmp/checked-$name/sha256 ]] || sha256=$(<"/tmp/checked-$name/sha256")
    # A branch may call itself anything, such as GitHub-dev.
    [[ $changes == null || -n $expected || $found =~ ^[0-9]+(\.[0-9]+)+$ ]] || found=unstated
    if [[ $found == unstated ]]; then
        found=
    elif [[ ! $found =~ ^[0-9]+(\.[0-9]+)+$ ]]; then
        fail "wrong version of $name: none could be read from the image" || return
    elif [[ -n $expected && $found. != "$expected".* ]]; then
        fail "wrong version of $name: the profile pins $pinned, but the image has $found" || return
    fi
    echo "$name: ${found:-this release does not state its version}"
    found_components+=("{\"name\": \"$name\", \"from\": \"$origin\", \"pinned\": $(text_or_null "$pinned"), \"found\": $(text_or_null "$found"),
    \"sha256\": $(text_or_null "$sha256"), \"changes\": $changes}")
}

# resolves FILE...: each exists, and finds its libraries and every symbol. The driver's libraries are
# the host's, and arrive only when a container starts.
resolves() {
    local file missing
    for file; do
        [[ -e $file ]] || fail "unresolved: $file is missing" || return
        missing=$(ldd -r "$file" 2>&1 | grep -E 'not found|not a dynamic|undefined symbol|not defined in' |
            grep -v -E 'libcuda\.so|libnvidia-|undefined symbol: (cu|nvml)[A-Z]' | sed -n 1,8p)
        [[ -z $missing ]] || fail "unresolved in $file: $missing" || return
    done
}

# loads LIBRARY FOLDER: the loader knows no other copy of it than the one in FOLDER.
loads() {
    local folder others=()
    for folder in ${LD_LIBRARY_PATH//:/ } $(ldconfig -p | sed -n "s|.* => \(.*\)/$1\$|\1|p"); do
        if [[ -e $folder/$1 && ! $folder/$1 -ef $2/$1 ]]; then others+=("$folder"); fi
    done
    ((${#others[@]} == 0)) || fail "wrong version of $1: beside the pinned one, there is one in ${others[*]}"
}

# programs FOLDER: it holds benchmarks, and they can all be loaded.
programs() {
    local file count=0
    while IFS= read -r file; do
        resolves "$file" || return
        found_programs+=("\"$file\"")
        count=$((count + 1))
    done < <(find "$1" -type f -perm -u+x ! -name '*.*' | sort)
    ((count > 0)) || fail "unresolved: $1 holds no benchmark"
}

text_or_null() {
    if [[ -n $1 ]]; then echo "\"$1\""; else echo null; fi
}

# write_manifest PROFILE TAG INSTANCE ARCH FINGERPRINT PROFILE_ID BASE_ID
write_manifest() {
    local IFS=,
    [[ $(uname -m) == "$4" ]] || fail "wrong version of the base image: it is for $(uname -m), not $4" || return
    mkdir -p "${manifest%/*}"
    cat >"$manifest" <<JSON
{
  "format": 1,
  "profile": "$1",
  "tag": "$2",
  "instance": $(text_or_null "$3"),
  "arch": "$4",
  "fingerprint": $(text_or_null "$5"),
  "profile_id": $(text_or_null "$6"),
  "base_id": $(text_or_null "$7"),
  "components": [${found_components[*]}],
  "programs": [${found_programs[*]}]
}
JSON
}
