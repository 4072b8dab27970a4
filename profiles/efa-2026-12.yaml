description: The newest releases of December 2026, on CUDA 13.0; not a set that AWS published
extends: efa-2026-05
versions:
  efa: 1.51.0
  nccl: { version: 2.32.7, from: wheel }
  nccl-tests: v2.20.0
  nvshmem: { version: 3.9.1, from: binary }
  cufftmp: 12.6.0.3
