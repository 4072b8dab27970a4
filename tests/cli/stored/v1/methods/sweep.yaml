name: methods
cluster: {instance: p5.48xlarge}
paths: {workload: /opt/fabricbench/bin/fabricbench-workload}
repeats: 3
benchmarks:
  - {run: nccl/all_reduce, placement: [inter-node, network-only], ranks_per_node: 1}
  - {run: alltoall_on_stream, ranks_per_node: 1}
