# Where each component comes from. The first entry that fits is used.
#
# In a location: {version} is the whole name (2.26.2-1) and {number} lacks the suffix; {cuda} is
# CUDA's major version; {arch} is x86_64 or aarch64, and {platform} NVIDIA's name for that.
# A wheel's location is a pip requirement. Every archive has one top folder.

- component: cuda
  from: wheel
  versions: "<13"
  location: nvidia-cuda-runtime-cu{cuda}=={number}
  source: NVIDIA's wheels

- component: cuda
  from: wheel
  location: nvidia-cuda-runtime=={number}
  source: NVIDIA's wheels

- { component: nvrtc, from: wheel, versions: "<13", location: "nvidia-cuda-nvrtc-cu{cuda}=={number}", source: NVIDIA's wheels }
- { component: nvrtc, from: wheel, location: "nvidia-cuda-nvrtc=={number}", source: NVIDIA's wheels }
- { component: cccl, from: wheel, versions: "<13", location: "nvidia-cuda-cccl-cu{cuda}=={number}", source: NVIDIA's wheels }
- { component: cccl, from: wheel, location: "nvidia-cuda-cccl=={number}", source: NVIDIA's wheels }
- { component: cufft, from: wheel, versions: "<12", location: "nvidia-cufft-cu{cuda}=={number}", source: NVIDIA's wheels }
- { component: cufft, from: wheel, location: "nvidia-cufft=={number}", source: NVIDIA's wheels }
- { component: cublas, from: wheel, versions: "<13", location: "nvidia-cublas-cu{cuda}=={number}", source: NVIDIA's wheels }
- { component: cublas, from: wheel, location: "nvidia-cublas=={number}", source: NVIDIA's wheels }

- component: gdrcopy
  from: source
  location: https://github.com/NVIDIA/gdrcopy/archive/refs/tags/v{version}.tar.gz
  source: NVIDIA/gdrcopy

- component: efa
  from: binary
  location: https://efa-installer.amazonaws.com/aws-efa-installer-{version}.tar.gz
  source: docs.aws.amazon.com/AWSEC2/latest/UserGuide/efa-start.html

- component: nccl
  from: source
  location: https://github.com/NVIDIA/nccl/archive/refs/tags/v{version}.tar.gz
  source: NVIDIA/nccl

- component: nccl
  from: wheel
  location: nvidia-nccl-cu{cuda}=={number}
  source: NVIDIA's wheels

- component: aws-ofi-nccl
  from: source
  versions: "=1.13.0"
  location: https://github.com/aws/aws-ofi-nccl/releases/download/v{version}/aws-ofi-nccl-{number}.tar.gz
  source: aws/aws-ofi-nccl, releases

- component: aws-ofi-nccl
  from: source
  location: https://github.com/aws/aws-ofi-nccl/releases/download/v{version}/aws-ofi-nccl-{version}.tar.gz
  source: aws/aws-ofi-nccl, releases

- component: nccl-tests
  from: source
  location: https://github.com/NVIDIA/nccl-tests/archive/refs/tags/v{version}.tar.gz
  source: NVIDIA/nccl-tests

- component: nvshmem
  from: source
  versions: "<3.3"
  location: https://developer.download.nvidia.com/compute/redist/nvshmem/{number}/source/nvshmem_src_{version}.txz
  source: spack/spack-packages, nvshmem

- component: nvshmem
  from: source
  versions: "<3.4"
  location: https://developer.download.nvidia.com/compute/redist/nvshmem/{number}/source/nvshmem_src_cuda12-all-all-{number}.tar.gz
  source: spack/spack-packages, nvshmem

- component: nvshmem
  from: source
  location: https://github.com/NVIDIA/nvshmem/archive/refs/tags/v{version}.tar.gz
  source: NVIDIA/nvshmem

- component: nvshmem
  from: binary
  location: https://developer.download.nvidia.com/compute/nvshmem/redist/libnvshmem/{platform}/libnvshmem-{platform}-{number}_cuda{cuda}-archive.tar.xz
  source: conda-forge/libnvshmem-feedstock

- component: nvshmem
  from: wheel
  location: nvidia-nvshmem-cu{cuda}=={number}
  source: NVIDIA's wheels

- component: cufftmp
  from: binary
  location: https://developer.download.nvidia.com/compute/cufftmp/redist/libcufftmp/{platform}/libcufftmp-{platform}-{number}_cuda{cuda}-archive.tar.xz
  source: spack/spack-packages, cufftmp

- component: cufftmp
  from: wheel
  location: nvidia-cufftmp-cu{cuda}=={number}
  source: NVIDIA's wheels

- component: ucx
  from: source
  location: https://github.com/openucx/ucx/releases/download/v{version}/ucx-{number}.tar.gz
  source: StanfordLegion/realm, CMakeLists.txt

- component: realm
  from: source
  location: https://github.com/StanfordLegion/realm/archive/refs/tags/v{version}.tar.gz
  source: spack/spack-packages, realm

- component: rust
  from: binary
  location: https://static.rust-lang.org/dist/rust-{number}-{arch}-unknown-linux-gnu.tar.xz
  source: forge.rust-lang.org/infra/other-installation-methods.html
