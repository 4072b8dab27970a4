name: fft
cluster: { launcher: local }
repeats: 3
benchmarks:
  - run: fft/cpu
    args: { size: 32, precision: [single, double] }
