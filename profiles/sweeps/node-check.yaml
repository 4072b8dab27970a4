description: What `nodes` runs on each pair, with every GPU's traffic on the network
repeats: 5
timeout: 2m
benchmarks:
  - run: nccl/all_reduce
    placement: network-only
    sizes: 64MiB..1GiB
