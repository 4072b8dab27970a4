name: labels
cluster: {launcher: local, gpus_per_node: 1}
paths: {workload: /opt/fabricbench/bin/fabricbench-workload}
repeats: 2
env: {HF_TOKEN: hf_madeUpForATest, NCCL_PROTO: Simple}
benchmarks:
  - run: custom
    name: it
    command: [sh, -c, 'echo "$K$NCCL_ALGO" >>launches; echo "= 100$(($(wc -l <launches) % 2))"']
    env: {K: [a, b]}
    metrics: {time: {pattern: '^= (?<value>\d+)$', unit: us}}
