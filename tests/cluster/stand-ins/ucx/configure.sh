#!/bin/bash
# Checks that each folder it is given is there, and writes a Makefile that installs token files.
set -eu
for flag; do
    case $flag in
        --prefix=*) prefix=${flag#*=} ;;
        --with-cuda=* | --with-gdrcopy=*) [[ -d ${flag#*=}/include ]] || { echo "$flag has no headers" >&2; exit 1; } ;;
    esac
done
printf '#define UCP_API_%s\n' 'MAJOR @MAJOR@' 'MINOR @MINOR@' >ucp_version.h
printf 'all:\ninstall:\n\t%s\n\t%s\n' "install -D /bin/true $prefix/bin/ucx_perftest" \
    "install -D -m 644 -t $prefix/include/ucp/api ucp_version.h" >Makefile
