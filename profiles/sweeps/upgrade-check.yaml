description: What an upgrade most often changes, on two nodes; give it two images with --image
repeats: 5
timeout: 5m
benchmarks:
  - run: [nccl/all_reduce, nccl/all_gather, nccl/alltoall]
    nodes: 2
    sizes: 8..4GiB
  - run: nccl/all_reduce
    placement: network-only
    sizes: 8..4GiB
  - run:
      - nvshmem/device/pt-to-pt/shmem_put_bw
      - nvshmem/device/pt-to-pt/shmem_get_bw
      - nvshmem/device/pt-to-pt/shmem_put_latency
    placement: inter-node
    args: { iterations: 50 }
