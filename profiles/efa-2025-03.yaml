description: AWS's set of March 2025, with cuFFTMp added
instance: p5.48xlarge
versions:
  cuda: 12.2.2
  gdrcopy: v2.4.4
  efa: 1.38.1
  aws-ofi-nccl: v1.14.0
  nccl: v2.26.2-1
  nccl-tests: v2.14.1
  nvshmem: 3.2.5-1
  cufftmp: 11.4.0.6
  rust: 1.95.0
