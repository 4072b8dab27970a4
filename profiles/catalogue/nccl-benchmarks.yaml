# nccl-tests' programs, each without its `_perf`.

- name: nccl/all_reduce
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, reduce_op]
  source: &source NVIDIA/nccl-tests, README.md and src/

- name: nccl/all_gather
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register]
  source: *source

- name: nccl/reduce_scatter
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, reduce_op]
  source: *source

- name: nccl/alltoall
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register]
  source: *source

- name: nccl/broadcast
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, root]
  source: *source

- name: nccl/reduce
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, reduce_op, root]
  source: *source

- name: nccl/gather
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, root]
  source: *source

- name: nccl/scatter
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register, root]
  source: *source

- name: nccl/sendrecv
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register]
  source: *source

- name: nccl/hypercube
  options: [sizes, step, iterations, warmup, aggregate, check, blocking, datatype, graph_launches, register]
  source: *source
