#!/bin/sh
# A stand-in for a program of nccl-tests on p5.48xlarge, in the layout of its output. Its figures are made up.
# alltoall is slow from 4 MiB where NCCL's stand-in has a small chunk, and so is the network of $SLOW_NODE.
[ "$SLURM_PROCID" = 0 ] || exit 0
name=${0##*/} chunk=512 hosts=$SLURM_STEP_NODELIST
headers=/opt/nccl/build/include
[ ! -r $headers/tuning.h ] || read -r _ _ chunk <$headers/tuning.h
if [ -n "${SLOW_NODE:-}" ]; then hosts=$(scontrol show hostnames "$hosts"); fi
slow=$(echo "$hosts" | grep -c -x "${SLOW_NODE:-none}")
exec awk -v test="${name%_perf}" -v first="$2" -v last="$4" -v chunk="$chunk" -v slow="$slow" 'BEGIN {
    ranks = ENVIRON["SLURM_NTASKS"]; nodes = ENVIRON["SLURM_STEP_NUM_NODES"]; each = ranks / nodes
    if (ENVIRON["NCCL_TESTS_SPLIT"] != "") { ranks = nodes; each = 1 }
    print ENVIRON["SLURMD_NODENAME"] ":7:7 [0] NCCL INFO NET/OFI Selected provider is efa (found 32 nics)"
    print "# Collective test starting: " test "_perf"
    print "# nThread 1 nGpus 1 minBytes " first " maxBytes " last " step: 2(factor) warmup iters: 5 iters: 20 validation: 1"
    print "#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong"
    print "#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)"
    factor = (test == "all_reduce" ? 2 : 1) * (ranks - 1) / ranks
    if (nodes == 1) rate = 470
    else rate = test == "alltoall" ? 43 * (ranks - 1) / (ranks - each) : 45 * each
    for (size = first; size <= last; size *= 2) {
        time = (40 + size * factor / rate / 1000) * (1 + ENVIRON["SLURM_STEP_ID"] % 5 / 250)
        if (test == "alltoall" && chunk < 512 && size >= 4194304) time *= 1.25
        if (slow && nodes > 1) time *= 1.3
        place = sprintf("%9.2f %7.2f %7.2f      0", time, size / time / 1000, factor * size / time / 1000)
        printf "%12.0f %13.0f     float %7s      -1 %s %s\n", size, size / 4, test == "all_reduce" ? "sum" : "none", place, place
    }
    print "# Out of bounds values : 0 OK"
    print "# Avg bus bandwidth    : 20"
}'
