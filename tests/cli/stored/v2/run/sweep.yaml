name: typed
cluster: {container: none, efa: false, sbatch_flags: ['-p main', --comment=stored]}
images: {2.3: {versions: {nccl: 2.3.7}}, 2.30: {versions: {nccl: 2.30.7}}}
repeats: 1
benchmarks:
  - run: custom
    name: it
    nodes: 2
    command: [sh, -c, 'test $SLURM_PROCID != 0 || echo "= ${#MODE}"']
    env: {MODE: [a, 'b c=d']}
    metrics: {time: {pattern: '^= (?<value>\d+)$', unit: us}}
