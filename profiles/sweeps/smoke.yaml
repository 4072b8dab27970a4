description: A few minutes on two nodes, to see that NCCL, NVSHMEM and MPI work over EFA
timeout: 3m
benchmarks:
  - run: nccl/all_reduce
    nodes: 2
    sizes: 1KiB..1GiB
    args: { step: 4 }
  - run: nvshmem/device/pt-to-pt/shmem_put_bw
    placement: inter-node
  - run: fft/cpu
    nodes: 2
