# nccl-tests' programs, each without its `_perf`.

- name: nccl/all_reduce
  traffic: all-reduce
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, device_implementation, ctas, reduce_op]
  source: &source NVIDIA/nccl-tests, README.md and src/

- name: nccl/all_gather
  traffic: all-gather
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register]
  source: *source

- name: nccl/reduce_scatter
  traffic: all-gather
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, reduce_op]
  source: *source

- name: nccl/alltoall
  traffic: all-to-all
  gin: if-asked
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, device_implementation, ctas]
  source: *source

- name: nccl/broadcast
  traffic: broadcast
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, root]
  source: *source

- name: nccl/reduce
  traffic: broadcast
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, reduce_op, root]
  source: *source

- name: nccl/gather
  traffic: gather
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, root]
  source: *source

- name: nccl/scatter
  traffic: gather
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, root]
  source: *source

- name: nccl/sendrecv
  traffic: ring
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register]
  source: *source

- name: nccl/hypercube
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register]
  source: *source
