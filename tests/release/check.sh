#!/usr/bin/env bash
# Installs fabricbench as a stranger would, from its package, a git URL and the archive of `make dist`, and
# uses each copy outside the checkout. The builds are debug ones, which reuse the crates that the tests compiled.
set -euo pipefail

project=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$project/target}

# from_cargo NAME CARGO_INSTALL_ARGUMENT...
from_cargo() {
    mkdir "$work/$1"
    cd "$work/$1"
    cargo install --quiet --locked --debug --root . "${@:2}"
    rm -rf "$work/source"
    try "$1"
}

# try NAME: uses the copy in this folder.
try() {
    bin/fabricbench demo | grep -c '^1 regression'
    bin/fabricbench-workload fft --size 16 | grep -c -x '&&&& PASSED'
    bin/fabricbench build cpu --set base=fabricbench-test-base --set rust=base --network host \
        --tag "fabricbench-test-$1" -o cpu.sqsh 2>build.log || { cat build.log; exit 1; }
    docker run --rm --network none "fabricbench-test-$1" fabricbench-workload info | grep -c -x 'features: mpi'
    echo "installed from its $1: ok"
}

cd "$project"
cargo package --quiet --locked --allow-dirty --no-verify
mkdir "$work/source"
tar -C "$work/source" --strip-components 1 -xf "$CARGO_TARGET_DIR/package/fabricbench-$(cargo pkgid | sed 's/.*[#@]//').crate"
from_cargo package --path "$work/source"

# The tree as it stands, which may not have been committed.
git init --quiet --bare "$work/source"
git -C "$project" --git-dir "$work/source" --work-tree . add --all
git -C "$project" --git-dir "$work/source" --work-tree . -c user.name=test -c user.email=test@localhost commit --quiet --message test
from_cargo repository --git "file://$work/source" fabricbench

cd "$project"
archive=$(realpath "$(packaging/dist.sh dev)")
mkdir "$work/archive"
cd "$work/archive"
tar --strip-components 1 -xf "$archive"
test -s share/man/man1/fabricbench-run.1 -a -s share/bash-completion/completions/fabricbench
try archive
# The base image is a minimal Debian. Without /lib, a program that needs any library can't start.
tar -c bin | docker run --rm --interactive --network none --env PATH=/usr/sbin:/usr/bin:/bin fabricbench-test-base sh -ec '
    mkdir /work; cd /work; tar -x
    chroot . /bin/fabricbench --version
    bin/fabricbench demo | grep -c "^1 regression"'
echo "its archive runs on a bare Debian: ok"
