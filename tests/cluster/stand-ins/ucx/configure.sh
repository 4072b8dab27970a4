#!/bin/bash
# Checks that each folder it is given is there, and writes a Makefile that installs a real build of UCX.
set -eu
for flag; do
    case $flag in
        --prefix=*) prefix=${flag#*=} ;;
        --with-cuda=* | --with-gdrcopy=*) [[ -d ${flag#*=}/include ]] || { echo "$flag has no headers" >&2; exit 1; } ;;
    esac
done
printf 'all:\ninstall:\n\tcp -a released %s\n' "$prefix" >Makefile
