# shellcheck shell=sh
nodes=$1 ranks=$2 port=$3 node=0 first=localhost launch=$$
shift 3
if [ "$nodes" -gt 1 ]; then
    node=$SLURM_NODEID launch=$((SLURM_JOB_ID * 100 + SLURM_STEP_ID))
    # A container has no scontrol to expand the list.
    first=$(echo "$SLURM_STEP_NODELIST" | sed -E "s/\[([0-9]+)[^]]*\]/\1/g; s/,.*//")
    # The name of a node need not be that of a host. srun runs on the first node of the job.
    getent ahosts "$first" >/dev/null || first=${SLURM_LAUNCH_NODE_IPADDR:-$first}
fi
if [ "$port" = any ]; then port=$((20000 + launch % 10000)); else port=$MASTER_PORT; fi
export MASTER_ADDR="$first" MASTER_PORT="$port" WORLD_SIZE="$nodes" RANK="$node" NODE_RANK="$node"
# torchrun takes the defaults of its flags from these.
export PET_MASTER_ADDR="$first" PET_MASTER_PORT="$port" PET_NNODES="$nodes" PET_NODE_RANK="$node" PET_NPROC_PER_NODE="$ranks"
exec "$@"
