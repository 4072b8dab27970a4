description: Strong and weak scaling of both GPU FFTs on 1 to 4 nodes
repeats: 5
timeout: 3m
benchmarks:
  - run: [fft/slab, fft/cufftmp]
    nodes: [1, 2, 4]
    args: { size: 1024, scaling: [strong, weak] }
