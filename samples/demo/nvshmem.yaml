name: nvshmem
cluster: { instance: p5.48xlarge }
images: efa-2025-03
repeats: 3
timeout: 2m
benchmarks:
  - run: [nvshmem/device/pt-to-pt/shmem_put_bw, nvshmem/device/pt-to-pt/shmem_put_latency]
    placement: [intra-node, inter-node]
