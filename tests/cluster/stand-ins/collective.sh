#!/bin/sh
# A stand-in for a program of nccl-tests, in the layout of its output, for the sizes from -b to -e.
# In the image called "new", it takes a quarter longer from 256 KiB to 16 MiB on three nodes or more.
[ "$SLURM_PROCID" = 0 ] || exit 0
size=$2 last=$4 ranks=$SLURM_NTASKS name=''
[ ! -r /name ] || read -r name </name
echo "# Collective test starting: ${0##*/}"
echo "# nThread 1 nGpus 1 minBytes $size maxBytes $last step: 2(factor) warmup iters: 5 iters: 20 validation: 1"
echo "$SLURMD_NODENAME:7:7 [0] NCCL INFO Bootstrap: Using ens5:10.1.2.3<0> with ${SITE_KEY:-} ${PASSED_KEY:-}"
echo '#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong'
echo '#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)'
hundredths() { printf '%d.%02d' $(($1 / 100)) $(($1 % 100)); }
while [ "$size" -le "$last" ]; do
    time=$(((5000 + size / 400) * (1000 + SLURM_STEP_ID % 5) / 1000))
    if [ "$name" = new ] && [ "$SLURM_STEP_NUM_NODES" -ge 3 ] && [ "$size" -ge 262144 ] && [ "$size" -le 16777216 ]; then
        time=$((time * 5 / 4))
    fi
    algbw=$((size * 10 / time))
    place="$(hundredths $time) $(hundredths $algbw) $(hundredths $((size * 20 * (ranks - 1) / ranks / time))) 0"
    echo "$size $((size / 4)) float sum -1  $place  $place"
    size=$((size * 2))
done
echo '# Out of bounds values : 0 OK'
echo '# Avg bus bandwidth    : 20'
