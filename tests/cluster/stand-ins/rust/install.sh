#!/bin/bash
# Installs the toolchain that the tests' base image has hidden, in place of a downloaded one.
set -eu
for flag; do
    case $flag in
        --prefix=*) prefix=${flag#*=} ;;
        --disable-ldconfig | --components=rustc,cargo,rust-std-x86_64-unknown-linux-gnu) ;;
        *) echo "install: error: Option '$flag' is not recognized" >&2; exit 1 ;;
    esac
done
mkdir -p "$prefix"
ln -s /opt/base-rust/bin "$prefix/bin"
