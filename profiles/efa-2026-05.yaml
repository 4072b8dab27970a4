description: AWS's set of May 2026, with cuFFTMp added
instance: p5.48xlarge
versions:
  cuda: 13.0.2
  gdrcopy: v2.5.2
  efa: 1.48.0
  aws-ofi-nccl: bundled
  nccl: { version: 2.30.4, from: wheel }
  nccl-tests: v2.18.3
  nvshmem: { version: 3.7.0, from: binary }
  cufftmp: 12.1.3.2
  rust: 1.95.0
