name: stored
images: {old: old.sqsh, new: new.sqsh}
benchmarks:
  - {run: fft/cpu, nodes: 2, args: {size: [16, 30000]}}
