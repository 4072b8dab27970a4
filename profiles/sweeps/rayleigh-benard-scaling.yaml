description: Rayleigh-Benard on 1 to 8 nodes, parallel in space alone against space and time
repeats: 3
timeout: 3m
benchmarks:
  - run: rayleigh-benard/gpu
    nodes: [1, 2, 4, 8]
    args: { size: 8192x2048, time_ranks: [1, 4] }
