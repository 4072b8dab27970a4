#!/bin/sh
# Runs $REAL_FABRICBENCH. A test machine's builds may have no network but the host's.
case $1 in build | run | bisect) exec "$REAL_FABRICBENCH" "$@" --network host ;; esac
exec "$REAL_FABRICBENCH" "$@"
