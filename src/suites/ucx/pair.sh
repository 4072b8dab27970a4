# shellcheck shell=bash
# FOLDER TEST MEMORY BATCH_LINE...: ucx_perftest's server on rank 0, and its client on rank 1.
set -o pipefail
PATH=$1:$PATH
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
printf '%s\n' "${@:4}" >"$work/batch"
if [[ -n ${OMPI_COMM_WORLD_RANK-} ]]; then
    rank=$OMPI_COMM_WORLD_RANK server=127.0.0.1 launch=$PPID
else
    rank=$SLURM_PROCID launch=$((SLURM_JOB_ID * 100 + SLURM_STEP_ID))
    # A container has no scontrol to expand the list.
    server=$(sed -E 's/\[([0-9]+)[^]]*\]/\1/g; s/,.*//' <<<"$SLURM_STEP_NODELIST")
    # A node's name need not be a host's. srun runs on the job's first node, as rank 0 does.
    getent ahosts "$server" >/dev/null || server=${SLURM_LAUNCH_NODE_IPADDR:-$server}
fi
command=(ucx_perftest -p $((20000 + launch % 10000)) -t "$2" -m "$3" -b "$work/batch")
if ((rank == 0)); then
    "${command[@]}" >"$work/log" 2>&1 || { grep -v '^ ' "$work/log"; exit 1; }
    exit
fi
echo "# ucx_perftest $2, memory $3, $(($# - 3)) sizes, version $(ucx_info -v | grep -o -m 1 -E '[0-9]+(\.[0-9]+)+')"
for _ in {1..300}; do
    "${command[@]}" "$server" 2>&1 | tee "$work/log" | sed -u '/Connection refused/d' && exit
    grep -q 'Connection refused' "$work/log" || exit 1
    sleep 0.2
done
cat "$work/log"
exit 1
