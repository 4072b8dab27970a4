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
    local flag name pattern
    for flag in "${@:2}"; do
        name=${flag%%=*}
        case $name in
            --enable-* | --disable-*) name=${name#--*-} pattern='(enable|disable)[-_]|AC_ARG_ENABLE\(\[?' ;;
            --with-* | --without-*) name=${name#--*-} pattern='(with|without)[-_]|AC_ARG_WITH\(\[?' ;;
            -D*) name=${name#-D} name=${name%%:*} pattern='\b' ;;
            -* | "$flag") continue ;;
            *) name=${name%[+:]} pattern='\b' ;;
        esac
        # The build tools themselves know these.
        case $name in
            CC | CXX | CPP | LD | AR | LIBS | LDLIBS | V | *FLAGS | *_ROOT | *_DIR | *PATH) continue ;;
            CMAKE_* | FETCHCONTENT_* | MPI_* | Python* | BUILD_SHARED_LIBS | NVCC_CCBIN) continue ;;
            static | shared | pic | gnu-ld | silent-rules | dependency-tracking | option-checking) continue ;;
        esac
        grep -r -q -E "^[^#]*($pattern)${name//[-_]/[-_]}([^-[:alnum:]_]|\$)" . \
            --include={'Makefile*','configure*',CMakeLists.txt,'*.'{mk,am,m4,cmake}} && continue
        echo "fabricbench: unknown flag $flag: the build files of $1 have no such option" >&2
        return 1
    done
}
