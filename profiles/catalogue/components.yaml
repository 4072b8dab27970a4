# What an image can hold, in the order in which it is built. Each has a fragment of the same name
# in templates/image/components.
#
# origins:   where it can come from, the default first, with the components that each needs
# numbers:   how many a release's version has; fewer are padded with zeros, unless `exact`
# readable:  how many of them can be read back from the built image
# suffixes:  what the names of its source releases end in
# tag:       its label in an image's tag; `tag_order` places it
# newest:    the newest release that the rules were checked against
# releases:  its known releases from 2024 on, oldest first, which `bisect` searches; there may be others

- name: cuda
  title: CUDA
  origins: { base: [], wheel: [] }
  numbers: 3
  readable: 2
  tag: cuda
  tag_order: 7
  newest: "13.5"
  source: hub.docker.com/r/nvidia/cuda

# CUDA's libraries that the workloads load. A base image with CUDA has them already.
- name: nvrtc
  title: NVRTC
  origins: { wheel: [cuda from wheel] }
  numbers: 3
  exact: true
  readable: 2
  newest: 13.5.79
  source: NVIDIA's wheels

# The headers of CUDA's C++ library, which NVSHMEM's headers include.
- name: cccl
  title: CCCL
  origins: { wheel: [cuda from wheel] }
  numbers: 3
  exact: true
  readable: 0
  newest: 13.2.86
  source: NVIDIA's wheels

- name: cufft
  title: cuFFT
  origins: { wheel: [cuda from wheel] }
  numbers: 4
  exact: true
  readable: 3
  newest: 12.5.0.65
  source: NVIDIA's wheels

- name: cublas
  title: cuBLAS
  origins: { wheel: [cuda from wheel] }
  numbers: 4
  exact: true
  readable: 3
  newest: 13.11.0.59
  source: NVIDIA's wheels

- name: gdrcopy
  title: GDRCopy
  origins: { source: [] }
  numbers: 2
  readable: 2
  tag: gdr
  tag_order: 8
  newest: "2.6"
  releases: [2.4.1, 2.4.2, 2.4.3, 2.4.4, "2.5", 2.5.1, 2.5.2, "2.6"]
  source: NVIDIA/gdrcopy

- name: efa
  title: EFA installer
  origins: { binary: [] }
  numbers: 3
  readable: 3
  tag: efa
  tag_order: 1
  newest: 1.51.0
  releases: [1.31.0, 1.33.0, 1.34.0, 1.35.0, 1.36.0, 1.37.0, 1.38.0, 1.38.1, 1.39.0, 1.40.0, 1.41.0, 1.42.0, 1.43.0, 1.43.1, 1.43.2, 1.43.3, 1.44.0, 1.45.0, 1.45.1, 1.46.0, 1.47.0, 1.48.0, 1.49.0, 1.50.0, 1.51.0]
  source: docs.aws.amazon.com/AWSEC2/latest/UserGuide/efa-changelog.html

- name: nccl
  title: NCCL
  origins: { source: [cuda from base], wheel: [cuda] }
  numbers: 3
  exact: true
  readable: 3
  suffixes: [{ versions: ">=2", suffix: "1" }]
  tag: ncclv
  tag_order: 3
  newest: 2.32.7
  releases: [2.20.3, 2.20.5, 2.21.5, 2.22.3, 2.23.4, 2.24.3, 2.25.1, 2.26.2, 2.26.5, 2.26.6, 2.27.3, 2.27.5, 2.27.6, 2.27.7, 2.28.3, 2.28.7, 2.28.9, 2.29.2, 2.29.3, 2.29.7, 2.30.3, 2.30.4, 2.30.7, 2.31.2, 2.32.3, 2.32.6, 2.32.7]
  source: NVIDIA/nccl

- name: aws-ofi-nccl
  title: aws-ofi-nccl
  origins: { source: [efa, cuda from base], bundled: [efa] }
  numbers: 3
  readable: 3
  suffixes: [{ versions: ">=1.7, <1.14", suffix: aws }]
  tag: ofiv
  tag_order: 2
  newest: "1.23"
  releases: [1.8.0, 1.8.1, 1.9.0, 1.9.1, 1.9.2, 1.10.0, 1.11.0, 1.11.1, 1.12.0, 1.12.1, 1.13.0, 1.13.2, 1.14.0, 1.14.1, 1.14.2, 1.15.0, 1.16.0, 1.16.1, 1.16.2, 1.16.3, 1.17.1, 1.17.2, 1.17.3, 1.18.0, 1.19.0, 1.19.2, 1.20.0, 1.21.1, 1.22.0, 1.23.0]
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- name: nccl-tests
  title: nccl-tests
  origins: { source: [nccl, cuda from base] }
  numbers: 3
  readable: 3
  tag: testsv
  tag_order: 4
  newest: 2.21.1
  releases: [2.13.9, 2.13.10, 2.14.1, 2.15.2, 2.16.3, 2.16.4, 2.16.9, 2.17.6, 2.17.9, 2.18.0, 2.18.2, 2.18.3, 2.19.4, 2.20.0, 2.21.1]
  source: NVIDIA/nccl-tests

- name: nvshmem
  title: NVSHMEM
  origins: { source: [cuda from base], binary: [cuda], wheel: [cuda] }
  numbers: 3
  readable: 3
  suffixes:
    - { versions: "=2.10.1", suffix: "3" }
    - { versions: "=2.11.0", suffix: "5" }
    - { versions: "=3.0.6", suffix: "4" }
    - { versions: ">=3.1, <3.3", suffix: "1" }
    - { versions: "=3.5.19", suffix: "1" }
    - { versions: ">=3.4", suffix: "0" }
  tag: nvshmem
  tag_order: 5
  newest: 3.9.1
  releases: [3.0.6, 3.1.7, 3.2.5, 3.3.9, 3.3.20, 3.3.24, 3.4.5, 3.5.19, 3.5.21, 3.6.5, 3.7.0, 3.7.1, 3.7.2, 3.8.0, 3.9.1]
  source: NVIDIA/nvshmem; docs.nvidia.com/nvshmem

- name: cufftmp
  title: cuFFTMp
  origins: { binary: [cuda, nvshmem], wheel: [cuda, nvshmem] }
  numbers: 4
  exact: true
  readable: 3
  tag: cufftmp
  tag_order: 6
  newest: 12.6.0.3
  releases: [11.4.0.6, 12.1.3.2, 12.6.0.3]
  source: docs.nvidia.com/cuda/cufftmp

- name: ucx
  title: UCX
  origins: { source: [] }
  numbers: 3
  readable: 2
  tag: ucx
  tag_order: 9
  newest: 1.22.0
  releases: [1.16.0, 1.17.0, 1.18.0, 1.18.1, 1.19.0, 1.19.1, 1.20.0, 1.20.1, 1.21.0, 1.22.0]
  source: openucx/ucx

# With its UCX and GASNet-EX networks. Its own build downloads GASNet and UCC, by their checksums.
- name: realm
  title: Realm
  origins: { source: [ucx] }
  numbers: 3
  readable: 3
  tag: realm
  tag_order: 10
  newest: 25.6.1-rc.4
  source: StanfordLegion/realm, CMakeLists.txt

# The toolchain that compiles fabricbench-workload. Without it, the image has no workload.
- name: rust
  title: Rust
  origins: { binary: [], base: [] }
  numbers: 3
  readable: 3
  newest: 1.95.0
  source: forge.rust-lang.org/infra/other-installation-methods.html
