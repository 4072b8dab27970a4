description: The main collectives on 1 to 8 nodes, also without NVLink's help
repeats: 3
benchmarks:
  - run: [nccl/all_reduce, nccl/all_gather, nccl/reduce_scatter, nccl/alltoall]
    nodes: [1, 2, 4, 8]
  - run: nccl/all_reduce
    placement: network-only
    nodes: [2, 4, 8]
