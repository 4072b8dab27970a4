description: AWS's set of August 2025, with cuFFTMp added
instance: p5.48xlarge
versions:
  cuda: 12.8.1
  gdrcopy: v2.5.1
  efa: 1.43.2
  aws-ofi-nccl: v1.16.3
  nccl: v2.27.7-1
  nccl-tests: v2.16.9
  nvshmem: 3.3.9
  cufftmp: 11.4.0.6
  rust: 1.95.0
