#!/bin/bash
# make.sh FOLDER: writes what the guides download, for a mirror to serve from FOLDER/served, and a
# repository of NCCL's stand-in in FOLDER/git/nccl.git. Release 2.28.7 brings a loss, which the branch
# fix-chunk-size undoes. master is at 2.27.7.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1"/{git/nccl.git,nccl-tests,served/github.com/NVIDIA/{nccl,nccl-tests,gdrcopy}/archive/refs/tags}
cd "$1"
served=$PWD/served/github.com/NVIDIA
# Commits with the same dates have the same ids, which the guides show.
export GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@localhost,DATE='2026-01-01T00:00:00Z'}

for version in 2.5.1 2.5.2; do
    "$here/../pack.sh" gdrcopy $version "$served/gdrcopy/archive/refs/tags/v$version.tar.gz" none
done

cp "$here"/nccl-tests.sh "$here"/nccl-tests/* nccl-tests
tar -cf "$served/nccl-tests/archive/refs/tags/v2.16.9.tar.gz" --mtime @0 --sort name nccl-tests

cd git/nccl.git
git init --quiet --initial-branch releases
cp "$here/nccl/Makefile" .
for release in 27.7:512 28.3:512 28.7:128 28.9:128; do
    IFS=.: read -r minor patch chunk <<<"$release"
    printf '#define NCCL_MAJOR 2\n#define NCCL_MINOR %s\n#define NCCL_PATCH %s\n' "$minor" "$patch" >nccl.h
    echo "#define CHUNK_KIB $chunk" >tuning.h
    git add .
    git commit --quiet --message "2.$minor.$patch"
    git archive --prefix nccl/ --output "$served/nccl/archive/refs/tags/v2.$minor.$patch-1.tar.gz" HEAD
done
git branch master HEAD~3
git switch --quiet --create fix-chunk-size
echo '#define CHUNK_KIB 512' >tuning.h
git commit --quiet --all --message 'Restore the chunk size'
