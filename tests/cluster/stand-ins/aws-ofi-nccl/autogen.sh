#!/bin/bash
# As upstream's does, it needs autoconf, and a version from a release's file or from git.
set -eu
autoreconf --version >/dev/null
[[ -f .release_version || -d .git ]] || { echo 'No version found.' >&2; exit 1; }
cp configure.sh configure
