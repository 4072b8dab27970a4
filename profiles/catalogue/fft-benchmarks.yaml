# The engines of `fabricbench-workload fft`, and the sample that it replaces.
# The workload's options are those of src/workload/spec.

- name: fft/cpu
  ranks: per-node
  source: src/workload/fft

- name: fft/slab
  source: src/workload/fft

- name: fft/cufftmp
  source: src/workload/fft

- name: fft/jax
  options: [size, scaling, dist, mode, cycles, engine]
  source: NVIDIA/CUDALibrarySamples, cuFFTMp/JAX_FFT
