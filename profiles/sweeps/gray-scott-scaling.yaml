description: Gray-Scott on 1 to 8 nodes, parallel in space alone against space and time
repeats: 3
timeout: 3m
benchmarks:
  - run: gray-scott/gpu
    nodes: [1, 2, 4, 8]
    args: { size: 768, time_ranks: [1, 4] }
