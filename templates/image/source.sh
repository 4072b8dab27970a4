# shellcheck shell=bash
# Prepares a component's source, in the current folder, as its pin's `patches` and `flags` ask.

# apply_patch COMPONENT FILE NAME: with no fuzz, which could put a change in the wrong place.
apply_patch() {
    patch --strip=1 --fuzz=0 --forward --batch --no-backup-if-mismatch --input="$2" && return
    echo "fabricbench: the patch $3 does not apply to $1" >&2
    return 1
}

# check_flags COMPONENT FLAG...: make, configure and CMake all go on without a flag that they don't know,
# and the image would then be the baseline under another name.
check_flags() {
    local flag name
    for flag in "${@:2}"; do
        name=${flag%%=*}
        case $name in
            --enable-* | --disable-* | --with-* | --without-*) name=${name#--*-} ;;
            -D*) name=${name#-D} name=${name%%:*} ;;
            -* | "$flag") continue ;;
            *) name=${name%[+:]} ;;
        esac
        # The build tools themselves know these.
        case $name in
            CC | CXX | CPP | LD | AR | LIBS | LDLIBS | V | *FLAGS | *_ROOT | *_DIR | *PATH) continue ;;
            CMAKE_* | FETCHCONTENT_* | MPI_* | Python* | BUILD_SHARED_LIBS | NVCC_CCBIN) continue ;;
            static | shared | pic | gnu-ld | silent-rules | dependency-tracking | option-checking) continue ;;
        esac
        grep -r -q -w -I -F -e "$name" -e "${name//-/_}" . && continue
        echo "fabricbench: unknown flag $flag: the source of $1 never mentions $name" >&2
        return 1
    done
}
