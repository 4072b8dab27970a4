description: Every NVSHMEM perftest, within a node and across two
timeout: 2m
benchmarks:
  - run: nvshmem/*
    placement: [intra-node, inter-node]
