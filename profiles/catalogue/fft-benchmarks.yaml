# The engines of `fabricbench-workload fft`, and the sample that it replaces.

- name: fft/cpu
  ranks: per-node
  options: [size, scaling, precision, input, dist, mode, cycles, warmup, threads]
  source: src/workload/fft

- name: fft/slab
  options: [size, scaling, precision, input, dist, mode, cycles, warmup, chunks, kernels, no_graph, force_exchange, share_gpu]
  source: src/workload/fft

- name: fft/cufftmp
  options: [size, scaling, precision, input, dist, mode, cycles, warmup, backend, share_gpu]
  source: src/workload/fft

- name: fft/jax
  options: [size, scaling, dist, mode, cycles, engine]
  source: NVIDIA/CUDALibrarySamples, cuFFTMp/JAX_FFT
