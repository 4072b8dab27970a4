description: Mixture-of-experts dispatch and combine on 1 to 4 nodes, over NVSHMEM and over NCCL
repeats: 5
timeout: 3m
benchmarks:
  - run: moe/*
    nodes: [1, 2, 4]
    args: { engine: [nvshmem, nccl] }
