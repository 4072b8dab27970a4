description: The GPU workloads, with all their libraries from NVIDIA's wheels; no EFA, perftests or nccl-tests
base: debian:12.11-slim
versions:
  cuda: { version: 13.0.96, from: wheel }
  nvrtc: 13.0.88
  cccl: 13.0.85
  cufft: 12.0.0.61
  cublas: 13.1.0.3
  nccl: { version: 2.30.7, from: wheel }
  nvshmem: { version: 3.8.0, from: wheel }
  cufftmp: { version: 12.6.0.3, from: wheel }
  rust: 1.95.0
