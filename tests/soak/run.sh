#!/bin/bash
# run.sh FABRICBENCH [SEED]: 200 steps on real Slurm, under faults of every kind in a seeded random order.
# Each step must be counted once, no failure may be booked to the benchmark, and the verdict must be right.
set -u
here=$(dirname "$(realpath "$0")") fabricbench=$(realpath "$1") seed=${2:-1}
slurm_up=$here/../cluster/scripts/slurm-up.sh
SOAK=$(mktemp -d /tmp/soak.XXXX)
export SOAK PATH=$SOAK/bin:$PATH
cd "$SOAK" && chmod 755 . && mkdir bin decided disk && mount -t tmpfs -o size=40m tmpfs disk || exit 2
follower='' restarts=0
trap 'rm -f wanted; kill "$follower" 2>/dev/null; "$slurm_up" down slurm; cp -a disk/run .; umount -l disk; echo "The files are in $SOAK."' EXIT
# shellcheck source=tests/soak/faults.sh
. "$here/faults.sh"

stand_in() { printf '#!/bin/sh\n%s\n' "$2" >"bin/$1" && chmod +x "bin/$1"; }
stand_in nvidia-smi "[ ! -e $SOAK/broken.\$SLURMD_NODENAME ] || exit 15"
stand_in squeue "[ ! -e $SOAK/squeue-hangs ] || sleep 100; exec /usr/bin/squeue \"\$@\""
stand_in sbatch "[ ! -e $SOAK/queue-full ] || { echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; }; exec /usr/bin/sbatch \"\$@\""
squeue() { /usr/bin/squeue "$@"; }

SLURM_UP_CONF="SlurmdTimeout=60
UnkillableStepTimeout=5
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=low Nodes=ALL PriorityTier=1 GraceTime=20
PartitionName=high Nodes=ALL PriorityTier=9" "$slurm_up" up slurm 12 >/dev/null || exit 2
# shellcheck source=/dev/null
. slurm/env

cat >sweep.yaml <<END
cluster: {partition: low, gpus_per_node: 4, gres: false, time_limit: 40m, max_jobs: 2}
images: {old: {env: {WHO: old}}, new: {env: {WHO: new}}}
repeats: 10
timeout: 20s
benchmarks:
  - run: custom
    command: $here/benchmark.sh
    nodes: 2
    env: {TEST: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
    metrics: {time: {pattern: '^(?<size>\d+) (?<value>\d+)$', unit: us}}
END
"$fabricbench" plan sweep.yaml -o disk/run >/dev/null 2>&1 || exit 2

follow() {
    "$fabricbench" run disk/run >>run.out 2>>run.err &
    follower=$!
}

# Lets a moment pass. Fails once the run has given its answer, and starts `run` again if it gave up.
tend() {
    sleep 0.3
    # Slurm holds a requeued job back for two minutes. Within the same second, it mixes up its steps.
    SLURM_TIME_FORMAT=%s squeue -h -t pending -o '%i %V %r' 2>/dev/null | awk -v now="$EPOCHSECONDS" '$3 == "BeginTime" && $2 < now - 5 { print $1 }' |
        xargs -r -I{} scontrol update job={} starttime=now 2>/dev/null
    [[ -n $follower ]] || return 1
    kill -0 "$follower" 2>/dev/null && return
    wait "$follower"
    code=$? follower=''
    ((code == 2 && ++restarts < 50)) && follow
}

RANDOM=$seed
mapfile -t kinds < <(compgen -A function fault_)
follow
injected=0
# Each round has every kind once.
while tend; do
    at=$((injected % ${#kinds[@]}))
    other=$((at + RANDOM % (${#kinds[@]} - at)))
    kind=${kinds[other]} kinds[other]=${kinds[at]} kinds[at]=$kind
    echo "$SECONDS s, $(finished_attempts | wc -l) attempts finished: ${kind#fault_}"
    "$kind"
    injected=$((injected + 1))
    ((injected < ${#kinds[@]})) || sleep $((RANDOM % 4))
done

failures=0
expect() {
    echo "$1: $2"
    [[ $2 == "$3" ]] || { echo "  FAILED: it should be $3" && failures=$((failures + 1)); }
}
"$fabricbench" parse disk/run --format csv >values.csv 2>parse.err
"$fabricbench" report disk/run >report.txt 2>&1
echo "Seed $seed: $injected faults of ${#kinds[@]} kinds, $(wc -l <launches) whole launches, and $restarts restarts of \`run\`."
expect "every kind of fault was made" $((injected >= ${#kinds[@]})) 1
expect "exit code" "$code" 1
expect "results, and the steps that they are of" "$(awk -F , '$7 == 1 { all++; sub(/\/[^\/]*$/, "", $1); steps += !seen[$1]++ } END { print all, steps }' values.csv)" "200 200"
expect "values that are not ok" "$(awk -F , 'NR > 1 && $5 != "ok"' values.csv | wc -l)" 0
expect "failures in the report" "$(cat parse.err report.txt | grep -c -E 'failed|retr(y|ied)|skipped')" 0
expect "values of launches that a fault touched" "$(awk -F , 'NR > 1 && $9 > 3000' values.csv | wc -l)" 0
expect "repeats whose images ran on different nodes" "$(
    awk -F , '$7 == 1 { sub(/log(.gz)?$/, "json", $1); getline record <$1; close($1); match(record, /"nodes": "[^"]*"/)
        nodes = substr(record, RSTART, RLENGTH); repeat = $16 " " $17; split_up += repeat in seen && seen[repeat] != nodes; seen[repeat] = nodes }
        END { print split_up + 0 }' values.csv
)" 0
expect "verdict" "$(head -n 3 report.txt | grep -o -E '^1 regression|TEST=[0-9]+|^9 unchanged' | xargs)" "1 regression TEST=7 9 unchanged"
grep 'trouble on' report.txt
((failures == 0))
