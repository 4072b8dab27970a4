# The devices of `fabricbench-workload gray-scott`.
# The workload's options are those of src/workload/spec.

- name: gray-scott/gpu
  source: src/workload/gray_scott

- name: gray-scott/cpu
  ranks: per-node
  source: src/workload/gray_scott
