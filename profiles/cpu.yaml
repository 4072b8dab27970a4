description: Debian, Open MPI and the FFT bench; needs no GPU
base: debian:12.11-slim
versions:
  rust: 1.95.0
