#!/bin/bash
# A stand-in benchmark. `new` is 30% slower in test 7, each node has a speed of its own, and a launch that
# a fault has touched prints five times its time, so that it shows if such a launch is ever counted.
cd "$SOAK" || exit 2
factor=1 launch=$SLURM_JOB_ID.$SLURM_STEP_ID.$SLURM_STEP_LAUNCHER_PORT
# The first rank decides for both whether this is the launch that a fault waits for.
if ((SLURM_PROCID == 0)); then
    [[ ! -e wanted ]] || ln -s "$launch" claim 2>/dev/null
    touch "decided/$launch"
fi
until [[ -e decided/$launch ]]; do sleep 0.05; done
if [[ $(readlink claim) == "$launch" ]]; then
    echo "$SLURM_JOB_ID $PPID $$" >"held.$SLURMD_NODENAME"
    while [[ -e wanted ]]; do sleep 0.1; done
    factor=5
fi
[[ ! -e broken.$SLURMD_NODENAME ]] || exit 1
sleep 0.5
((SLURM_PROCID == 0)) || exit 0
echo "$launch" >>launches
[[ $WHO$TEST == new7 ]] && slowdown=130 || slowdown=100
# More than a page, so that a full disk refuses some of it.
printf '%9000s\n' ''
for size in 1 2 4 8 16 32; do
    echo "$size $((factor * slowdown * (100 + 3 * ${SLURMD_NODENAME#n}) * (1000 + RANDOM % 10) / 10000))"
done
