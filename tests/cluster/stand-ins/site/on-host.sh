#!/bin/sh
# Gives the calling mount namespace the stand-in for nccl-tests, where a node's own would be.
set -eu
mount -t tmpfs tmpfs /opt
mkdir -p /opt/nccl-tests/build
for test in all_reduce alltoall; do cp "${0%/*}/nccl-tests.sh" "/opt/nccl-tests/build/${test}_perf"; done
