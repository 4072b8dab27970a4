# Variables and options with which a sweep holds a benchmark back on purpose. A result under one of
# them is `low` where it would be `broken`, unless it is four times worse still.
#
# unless:    a value that lists one of these leaves the full speed
# full_from: so does a number from this up

- { name: NCCL_ALGO, unless: [ring, nvls, nvlstree], source: &nccl "NCCL's user guide, Environment Variables" }
- { name: NCCL_PROTO, unless: [simple, ll128], source: *nccl }
- { name: NCCL_MAX_NCHANNELS, full_from: 16, source: *nccl }
- { name: NCCL_MAX_P2P_NCHANNELS, full_from: 16, source: *nccl }
- { name: NCCL_MAX_CTAS, full_from: 16, source: *nccl }
- { name: NCCL_NTHREADS, full_from: 512, source: *nccl }
- { name: ctas, source: &nvshmem "the flags of NVSHMEM's perftests" }
- { name: device_implementation, unless: ["0"], source: "NVIDIA/nccl#1955; nccl-tests' own kernels are slower than NCCL's" }
- { name: threads, source: *nvshmem }
- { name: scope, unless: [block], source: *nvshmem }
