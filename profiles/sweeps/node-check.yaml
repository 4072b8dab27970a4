description: What `nodes` runs on each pair, with every GPU's traffic on the network
repeats: 5
timeout: 2m
# Where traffic is balanced over four or eight cards, one that is 40% down costs only 11% or 5%.
threshold: 4%
benchmarks:
  - run: nccl/all_reduce
    placement: network-only
    sizes: 64MiB..1GiB
