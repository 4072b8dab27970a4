# The devices of `fabricbench-workload gray-scott`.

- name: gray-scott/gpu
  options: [size, scaling, precision, time_ranks, dt, sweeps, steps, verify, share_gpu]
  source: src/workload/gray_scott

- name: gray-scott/cpu
  ranks: per-node
  options: [size, scaling, precision, time_ranks, dt, sweeps, steps, verify, threads]
  source: src/workload/gray_scott
