# The devices of `fabricbench-workload rayleigh-benard`.
# The workload's options are those of src/workload/spec.

- name: rayleigh-benard/gpu
  source: src/workload/rayleigh_benard

- name: rayleigh-benard/cpu
  ranks: per-node
  source: src/workload/rayleigh_benard
