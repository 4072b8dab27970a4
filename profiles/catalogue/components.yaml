# What an image can hold, in the order in which it is built. Each has a fragment of the same name
# in templates/image/components.
#
# origins:   where it can come from, the default first, with the components that each needs
# numbers:   how many a release's version has; fewer are padded with zeros, unless `exact`
# readable:  how many of them can be read back from the built image
# suffixes:  what the names of its source releases end in
# tag:       its label in an image's tag; `tag_order` places it
# newest:    the newest release that the rules were checked against

- name: cuda
  title: CUDA
  origins: { base: [], wheel: [] }
  numbers: 3
  readable: 2
  tag: cuda
  tag_order: 7
  newest: "13.0"
  source: hub.docker.com/r/nvidia/cuda

# CUDA's libraries that the workloads load. A base image with CUDA has them already.
- name: nvrtc
  title: NVRTC
  origins: { wheel: [cuda from wheel] }
  numbers: 3
  exact: true
  readable: 2
  newest: "13.0"
  source: NVIDIA's wheels

- name: cufft
  title: cuFFT
  origins: { wheel: [cuda from wheel] }
  numbers: 4
  exact: true
  readable: 3
  newest: "12.0"
  source: NVIDIA's wheels

- name: cublas
  title: cuBLAS
  origins: { wheel: [cuda from wheel] }
  numbers: 4
  exact: true
  readable: 3
  newest: "13.1"
  source: NVIDIA's wheels

- name: gdrcopy
  title: GDRCopy
  origins: { source: [] }
  numbers: 2
  readable: 2
  tag: gdr
  tag_order: 8
  newest: 2.5.2
  source: NVIDIA/gdrcopy

- name: efa
  title: EFA installer
  origins: { binary: [] }
  numbers: 3
  readable: 3
  tag: efa
  tag_order: 1
  newest: 1.51.0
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
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- name: nccl-tests
  title: nccl-tests
  origins: { source: [nccl, cuda from base] }
  numbers: 3
  readable: 3
  tag: testsv
  tag_order: 4
  newest: 2.20.0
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
  source: docs.nvidia.com/cuda/cufftmp

- name: ucx
  title: UCX
  origins: { source: [] }
  numbers: 3
  readable: 2
  tag: ucx
  tag_order: 9
  newest: 1.22.0
  source: openucx/ucx

# With its UCX and GASNet-EX networks. Its own build downloads GASNet and UCC, by their checksums.
- name: realm
  title: Realm
  origins: { source: [ucx] }
  numbers: 3
  readable: 3
  tag: realm
  tag_order: 10
  newest: 25.6.1
  source: StanfordLegion/realm, CMakeLists.txt

# The toolchain that compiles fabricbench-workload. Without it, the image has no workload.
- name: rust
  title: Rust
  origins: { binary: [], base: [] }
  numbers: 3
  readable: 3
  newest: 1.95.0
  source: forge.rust-lang.org/infra/other-installation-methods.html
