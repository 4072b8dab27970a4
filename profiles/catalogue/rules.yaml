# Which versions go together. A rule applies when all of `when` holds, and then `needs` must hold
# of whatever the image has. Beside components, both can speak of `sm` (the GPU's architecture),
# `driver` and `ubuntu`; `from`, `instances`, `base` and `arch` narrow a rule further. `instances`
# and `base` take patterns. A rule with neither `needs` nor `wants` only states its `why`.
#
# with:      components that the image must have for the rule to apply, in any version
# wants:     a component that must then be there too, in the place of `needs`
# level:     error (known to be broken; --force overrides) or warning (untested, unconfirmed, or
#            below a published minimum, as the baseline of an upgrade check often is)
# fix:       a version of the needed component that fits
# wheel_fix: the same for a component that is from a wheel, if `fix` has none

# Components that build alone, but don't use EFA without another.

- with: [nvshmem, efa]
  wants: gdrcopy
  fix: "2.5.2"
  level: error
  why: its EFA transport requires it
  source: NVSHMEM's release notes

- with: [nccl, efa]
  wants: aws-ofi-nccl
  fix: bundled
  level: warning
  why: without it, NCCL uses TCP sockets and not EFA
  source: aws/aws-ofi-nccl

# aws-ofi-nccl and NCCL. AWS itself ships newer NCCL than a plugin was tested with, so these warn.

- when: { aws-ofi-nccl: "=1.8" }
  needs: { nccl: "<2.20" }
  fix: "2.19.4"
  wheel_fix: "2.19.3"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: ">=1.9, <1.11" }
  needs: { nccl: "<2.22" }
  fix: "2.21.5"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: "=1.11" }
  needs: { nccl: "<2.23" }
  fix: "2.22.3"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: ">=1.12, <1.14" }
  needs: { nccl: "<2.24" }
  fix: "2.23.4"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: "=1.14" }
  needs: { nccl: "<2.26.3" }
  fix: "2.26.2"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: "=1.15" }
  needs: { nccl: "<2.27" }
  fix: "2.26.6"
  wheel_fix: "2.26.5"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: ">=1.16, <1.16.3" }
  needs: { nccl: "<2.27.6" }
  fix: "2.27.5"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: ">=1.16.3, <1.17" }
  needs: { nccl: "<2.28" }
  fix: "2.27.7"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: "=1.17" }
  needs: { nccl: "<2.28.4" }
  fix: "2.28.3"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: "=1.20" }
  needs: { nccl: "<2.30.5" }
  fix: "2.30.4"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: "=1.21" }
  needs: { nccl: "<2.31.3" }
  fix: "2.31.2"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: "=1.23" }
  needs: { nccl: "<2.32.7" }
  fix: "2.32.6"
  level: warning
  why: newer releases of NCCL were not tested with it
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: ">=1.18, <1.20" }
  needs: { nccl: "<2.30.5" }
  fix: "2.30.4"
  level: warning
  why: no tested NCCL is confirmed for it, and AWS's newest pairing is with 2.30.4
  source: awslabs/awsome-distributed-ai, micro-benchmarks/nccl-tests

- when: { aws-ofi-nccl: "=1.22" }
  needs: { nccl: "<2.31.3" }
  fix: "2.31.2"
  level: warning
  why: no tested NCCL is confirmed for it, and the release before it was tested up to 2.31.2
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: ">=1.11" }
  needs: { nccl: ">=2.17.1" }
  fix: "2.26.2"
  level: error
  why: it supports no older NCCL
  source: aws/aws-ofi-nccl, RELEASENOTES.md

# aws-ofi-nccl, the EFA installer and CUDA

- when: { aws-ofi-nccl: ">=1.13" }
  needs: { efa: ">=1.37" }
  fix: "1.38.1"
  level: error
  why: it needs libfabric 1.22.0amzn4
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { aws-ofi-nccl: ">=1.8, <1.13" }
  needs: { efa: ">=1.23" }
  fix: "1.31.0"
  level: warning
  why: it needs libfabric 1.18
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { efa: ">=1.35", aws-ofi-nccl: "=1.12.0" }
  needs: { aws-ofi-nccl: ">=1.12.1" }
  fix: "1.12.1"
  level: error
  why: 1.12.0 is broken with that installer's libfabric
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- when: { cuda: ">=13" }
  needs: { aws-ofi-nccl: ">=1.17.1" }
  fix: "1.17.1"
  level: error
  why: the fixes for CUDA 13 came in 1.17.1
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- from: { aws-ofi-nccl: [bundled] }
  needs: { efa: ">=1.38" }
  fix: "1.38.1"
  level: error
  why: older installers include no plugin
  source: AWS's EFA installer release notes

- arch: aarch64
  needs: { efa: ">=1.40" }
  fix: "1.42.0"
  level: error
  why: older installers have neither CUDA support nor the plugin on Arm
  source: AWS's EFA installer release notes

- when: { nccl: ">=2.19" }
  needs: { efa: ">=1.29.1" }
  fix: "1.31.0"
  level: error
  why: older installers fail to register NCCL's GPU memory
  source: awslabs/awsome-distributed-ai#203

- when: { ubuntu: ">=24.04" }
  needs: { efa: ">=1.33" }
  fix: "1.38.1"
  level: error
  why: older installers have no packages for it
  source: AWS's EFA installer release notes

- when: { efa: ">=1.43" }
  needs: { ubuntu: ">=22.04" }
  fix: "22.04"
  level: warning
  why: its support for Ubuntu 20.04 is deprecated
  source: AWS's EFA installer release notes

# NVIDIA's base images

- base: "nvcr.io/nvidia/cuda:*-ubuntu24.04"
  needs: { cuda: ">=12.5.1" }
  fix: "12.8.1"
  level: error
  why: NVIDIA publishes no image of an older CUDA on Ubuntu 24.04
  source: the README of NVIDIA's CUDA images

- base: "nvcr.io/nvidia/cuda:13.*-ubuntu20.04"
  needs: { ubuntu: ">=22.04" }
  fix: "22.04"
  level: error
  why: CUDA 13 dropped Ubuntu 20.04
  source: CUDA's release notes

# CUDA's libraries, whose wheels are each for one major version of CUDA

- when: { cuda: "=12" }
  needs: { nvrtc: "=12" }
  fix: "12.9.86"
  level: error
  why: that is the series for CUDA 12
  source: NVIDIA's wheels

- when: { cuda: "=13" }
  needs: { nvrtc: "=13" }
  fix: "13.0.88"
  level: error
  why: that is the series for CUDA 13
  source: NVIDIA's wheels

- when: { cuda: "=12" }
  needs: { cccl: "=12" }
  fix: "12.9.27"
  level: error
  why: that is the series for CUDA 12
  source: NVIDIA's wheels

- when: { cuda: "=13" }
  needs: { cccl: "=13" }
  fix: "13.0.85"
  level: error
  why: that is the series for CUDA 13
  source: NVIDIA's wheels

- when: { cuda: "=12" }
  needs: { cufft: "=11" }
  fix: "11.4.1.4"
  level: error
  why: that is the series for CUDA 12
  source: NVIDIA's wheels

- when: { cuda: "=13" }
  needs: { cufft: "=12" }
  fix: "12.0.0.61"
  level: error
  why: that is the series for CUDA 13
  source: NVIDIA's wheels

- when: { cuda: "=12" }
  needs: { cublas: "=12" }
  fix: "12.9.1.4"
  level: error
  why: that is the series for CUDA 12
  source: NVIDIA's wheels

- when: { cuda: "=13" }
  needs: { cublas: "=13" }
  fix: "13.1.0.3"
  level: error
  why: that is the series for CUDA 13
  source: NVIDIA's wheels

# NCCL and nccl-tests, against CUDA and the GPU

- when: { cuda: ">=13" }
  from: { nccl: [source] }
  needs: { nccl: ">=2.27" }
  fix: "2.27.7"
  level: error
  why: older releases use names of the driver's functions that CUDA 13 removed, and don't compile
  source: NVIDIA/nccl, src/include/cudawrap.h; 2.22.3 fails with nvcc 13.0

- when: { cuda: ">=13", nccl: ">=2.27" }
  from: { nccl: [source] }
  needs: { nccl: ">=2.27.7" }
  fix: "2.27.7"
  level: warning
  why: NVIDIA built no older release for CUDA 13
  source: NVIDIA's wheels

- when: { cuda: ">=13" }
  from: { nccl: [wheel] }
  needs: { nccl: ">=2.27.7" }
  fix: "2.27.7"
  level: error
  why: NVIDIA publishes no older wheel for CUDA 13
  source: PyPI, nvidia-nccl-cu13

- when: { cuda: "=12" }
  from: { nccl: [wheel] }
  needs: { nccl: ">=2.16.2" }
  fix: "2.27.7"
  level: error
  why: NVIDIA publishes no older wheel for CUDA 12
  source: PyPI, nvidia-nccl-cu12

- when: { cuda: "<12" }
  from: { nccl: [wheel] }
  needs: { nccl: "<2.22" }
  fix: "2.21.5"
  level: error
  why: NVIDIA publishes no newer wheel for CUDA 11
  source: PyPI, nvidia-nccl-cu11

- when: { nccl: "=2.26.6", cuda: "=12" }
  from: { nccl: [wheel] }
  needs: { nccl: "<2.26.6" }
  fix: "2.26.5"
  level: error
  why: 2.26.6 has no wheel, and can only be built from source
  source: PyPI, nvidia-nccl-cu12

- when: { nccl: "=2.20.3" }
  from: { nccl: [wheel] }
  arch: x86_64
  needs: { nccl: ">=2.20.5" }
  fix: "2.20.5"
  level: error
  why: 2.20.3 has a wheel only for Arm
  source: PyPI, nvidia-nccl-cu12

- when: { nccl: ">=2.21" }
  from: { nccl: [wheel] }
  arch: aarch64
  needs: { nccl: ">=2.23.4" }
  fix: "2.27.7"
  level: error
  why: 2.21 and 2.22 have no wheel for Arm
  source: PyPI, nvidia-nccl-cu12

- from: { nccl: [wheel] }
  arch: aarch64
  needs: { nccl: ">=2.20.3" }
  fix: "2.27.7"
  level: error
  why: NVIDIA publishes no older wheel for Arm
  source: PyPI, nvidia-nccl-cu12

- when: { sm: "=120" }
  needs: { nccl: ">=2.26.2" }
  fix: "2.27.7"
  level: error
  why: older releases ask for more shared memory than this GPU has
  source: NVIDIA/nccl-tests#291 and NVIDIA/nccl#1637

- when: { sm: ">=100, <120" }
  from: { nccl: [source] }
  needs: { nccl: ">=2.25.1" }
  fix: "2.27.7"
  level: warning
  why: older releases predate Blackwell
  source: the dates of NCCL's releases and of CUDA 12.8

- when: { sm: ">=100" }
  from: { nccl: [wheel] }
  needs: { nccl: ">=2.26.5" }
  fix: "2.27.7"
  level: warning
  why: older wheels hold no code for Blackwell, so the driver compiles their PTX for Hopper, and 2.26.2 has crashed that way
  source: the contents of NVIDIA's wheels; NVIDIA/nccl#2418

- when: { cuda: ">=13" }
  needs: { nccl-tests: ">=2.16.9" }
  fix: "2.18.3"
  level: warning
  why: older releases predate CUDA 13, which needs C++17, and it is unconfirmed that they compile
  source: NVIDIA/nccl-tests, src/common.mk

# Instances

- instances: [p5.4xlarge]
  needs: { aws-ofi-nccl: ">=1.16.3" }
  fix: "1.16.3"
  level: warning
  why: the plugin got its settings for this instance, which lacks GPUDirect RDMA, only in July 2025
  source: aws/aws-ofi-nccl#965

- instances: [g7e.*]
  needs: { aws-ofi-nccl: ">=1.18" }
  fix: "1.18.0"
  level: warning
  why: the plugin got its settings for this instance only in October and November 2025
  source: "aws/aws-ofi-nccl#1036 and #1057"

- instances: [p3dn.*, g5.*]
  needs: { aws-ofi-nccl: ">=1.7" }
  fix: "1.14.0"
  level: warning
  why: older plugins are run with FI_EFA_USE_DEVICE_RDMA=1, and this instance's EFA has no RDMA
  source: AWS's table of instance types with EFA

- with: [nvshmem, efa]
  instances: [p3dn.*, p5.4xlarge, g5.*, g6.*, gr6.*, g6e.*, g7e.8xlarge]
  level: warning
  why: this instance lacks GPUDirect RDMA, so NVSHMEM's tests and cuFFTMp are likely to fail across nodes
  source: "aws/aws-ofi-nccl#547, #965 and #1057"

- instances: [p5en.48xlarge]
  needs: { aws-ofi-nccl: ">=1.13" }
  fix: "1.14.0"
  level: error
  why: older plugins don't know this instance
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- instances: [p6-b200.48xlarge]
  needs: { cuda: ">=12.8" }
  fix: "12.8.1"
  wheel_fix: "12.8.90"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b200.48xlarge]
  needs: { driver: ">=570" }
  fix: "570"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b200.48xlarge]
  needs: { efa: ">=1.41" }
  fix: "1.41.0"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b200.48xlarge]
  needs: { aws-ofi-nccl: ">=1.15.0" }
  fix: "1.15.0"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb200.36xlarge]
  needs: { cuda: ">=12.8" }
  fix: "12.8.1"
  wheel_fix: "12.8.90"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb200.36xlarge]
  needs: { driver: ">=570" }
  fix: "570"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb200.36xlarge]
  needs: { efa: ">=1.42" }
  fix: "1.42.0"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb200.36xlarge]
  needs: { aws-ofi-nccl: ">=1.15.0" }
  fix: "1.15.0"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b300.48xlarge]
  needs: { cuda: ">=13.0" }
  fix: "13.0.2"
  wheel_fix: "13.0.96"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b300.48xlarge]
  needs: { driver: ">=580" }
  fix: "580"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b300.48xlarge]
  needs: { efa: ">=1.44" }
  fix: "1.44.0"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b300.48xlarge]
  needs: { aws-ofi-nccl: ">=1.17.1" }
  fix: "1.17.1"
  level: warning
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb300r.36xlarge]
  needs: { cuda: ">=13.0" }
  fix: "13.0.2"
  wheel_fix: "13.0.96"
  level: warning
  why: that is AWS's minimum for p6-b300, which has the same GPU; none is known for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb300r.36xlarge]
  needs: { driver: ">=580" }
  fix: "580"
  level: warning
  why: that is AWS's minimum for p6-b300, which has the same GPU; none is known for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb300r.36xlarge]
  needs: { efa: ">=1.44" }
  fix: "1.44.0"
  level: warning
  why: that is AWS's minimum for p6-b300, which has the same GPU; none is known for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb300r.36xlarge]
  needs: { aws-ofi-nccl: ">=1.17.1" }
  fix: "1.17.1"
  level: warning
  why: that is AWS's minimum for p6-b300, which has the same GPU; none is known for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

# GPU architectures and drivers

- when: { sm: "=80" }
  needs: { cuda: ">=11.0" }
  fix: "12.2.2"
  wheel_fix: "12.2.140"
  level: error
  why: older releases can't compile for this GPU
  source: NVIDIA/nccl, makefiles/common.mk

- when: { sm: "=86" }
  needs: { cuda: ">=11.1" }
  fix: "12.2.2"
  wheel_fix: "12.2.140"
  level: error
  why: older releases can't compile for this GPU
  source: openucx/ucc, config/m4/cuda.m4

- when: { sm: ">=89, <100" }
  needs: { cuda: ">=11.8" }
  fix: "12.2.2"
  wheel_fix: "12.2.140"
  level: error
  why: older releases can't compile for this GPU
  source: NVIDIA/nccl, makefiles/common.mk

- when: { sm: ">=100" }
  needs: { cuda: ">=12.8" }
  fix: "12.8.1"
  wheel_fix: "12.8.90"
  level: error
  why: older releases can't compile for this GPU
  source: NVIDIA/nccl, makefiles/common.mk

- when: { sm: "=103", cuda: ">=12.8" }
  needs: { cuda: ">=12.9" }
  fix: "12.9.1"
  wheel_fix: "12.9.79"
  level: warning
  why: older releases don't know this GPU, so the image is compiled for sm_100, which runs on it, and NVRTC can't compile the workloads' own kernels
  source: sonots/cumo#156

- when: { sm: "<75" }
  needs: { cuda: "<13" }
  fix: "12.9.1"
  wheel_fix: "12.9.79"
  level: error
  why: CUDA 13 dropped this GPU
  source: CUDA's release notes

- when: { sm: ">=100" }
  needs: { driver: ">=570" }
  fix: "570.124.06"
  level: error
  why: Blackwell came with CUDA 12.8 and its driver
  source: CUDA's release notes

- when: { cuda: "=12" }
  needs: { driver: ">=525" }
  fix: "570.124.06"
  level: error
  why: older drivers can't run it
  source: CUDA's release notes

- when: { cuda: "=13" }
  needs: { driver: ">=580" }
  fix: "580.95.05"
  level: error
  why: older drivers can't run it
  source: CUDA's release notes

# NVSHMEM

- when: { efa: ">=1" }
  needs: { nvshmem: ">=2.10.1" }
  fix: "3.2.5"
  level: error
  why: older releases don't support EFA
  source: NVSHMEM's release notes

- when: { nvshmem: ">=2" }
  needs: { efa: ">=1.16" }
  fix: "1.38.1"
  level: warning
  why: it needs libfabric 1.15
  source: NVSHMEM's release notes

- when: { nvshmem: ">=2" }
  needs: { gdrcopy: ">=2.0" }
  fix: "2.5.1"
  level: error
  why: it supports no older GDRCopy
  source: NVSHMEM's release notes

- when: { nvshmem: ">=2" }
  needs: { nccl: "=2" }
  fix: "2.27.7"
  level: error
  why: it supports only NCCL 2
  source: NVSHMEM's release notes

- when: { sm: ">=100" }
  needs: { nvshmem: ">=3.2" }
  fix: "3.3.9"
  level: error
  why: older releases don't support Blackwell
  source: NVSHMEM's release notes

- when: { sm: ">=100", nvshmem: ">=3.2" }
  needs: { nvshmem: ">=3.3.9" }
  fix: "3.3.9"
  level: warning
  why: its support for Blackwell is experimental
  source: NVSHMEM's release notes

- when: { cuda: ">=13" }
  needs: { nvshmem: ">=3.3.20" }
  fix: "3.7.0"
  level: error
  why: older releases don't support CUDA 13
  source: NVSHMEM's release notes

- instances: [p5.48xlarge, p5e.48xlarge]
  needs: { nvshmem: ">=3.3.9" }
  fix: "3.3.9"
  level: warning
  why: older releases crashed on nodes with over 16 NICs, though it is unconfirmed that they do on EFA
  source: NVSHMEM's release notes

- when: { nvshmem: "=3.5.19" }
  needs: { nvshmem: ">=3.5.21" }
  fix: "3.5.21"
  level: warning
  why: 3.5.19 broke the ABI of teams, which affects programs built with other releases
  source: NVSHMEM's release notes

- when: { nvshmem: ">=3.7.1, <3.8" }
  needs: { cuda: ">=12.8, <13.4" }
  fix: "13.0.2"
  wheel_fix: "13.0.96"
  level: warning
  why: it was tested only with those
  source: NVSHMEM's release notes

- when: { nvshmem: ">=3.6.5", cuda: ">=13" }
  from: { nvshmem: [binary, wheel] }
  needs: { efa: ">=1.39" }
  fix: "1.43.2"
  level: error
  why: NVIDIA's build needs the symbol version FABRIC_1.8, which libfabric 1.22 lacks
  source: the symbols of NVIDIA's wheels for CUDA 13

- when: { nvshmem: ">=3.9", cuda: "<13" }
  from: { nvshmem: [binary, wheel] }
  needs: { efa: ">=1.39" }
  fix: "1.43.2"
  level: error
  why: NVIDIA's build needs the symbol version FABRIC_1.8, which libfabric 1.22 lacks
  source: the symbols of NVIDIA's wheels for CUDA 12

- when: { nvshmem: "=3.3.9" }
  from: { nvshmem: [binary, wheel] }
  needs: { efa: "<1.47" }
  fix: "1.43.2"
  level: warning
  why: NVIDIA's build reportedly crashes on libfabric 2.4
  source: third parties' reports

- from: { nvshmem: [binary, wheel] }
  needs: { nvshmem: ">=3.1.7" }
  fix: "3.7.0"
  level: error
  why: NVIDIA publishes no older binaries
  source: conda-forge/libnvshmem-feedstock

- when: { nvshmem: ">=3.3.10, <3.4" }
  from: { nvshmem: [source] }
  needs: { nvshmem: ">=3.4.5" }
  fix: "3.5.21"
  level: warning
  why: the location of this release's source is unconfirmed; give a `url`, or take it `from` binary
  source: spack/spack-packages, nvshmem

- when: { nvshmem: "=3.4.5" }
  from: { nvshmem: [source] }
  needs: { nvshmem: ">=3.5" }
  fix: "3.5.21"
  level: warning
  why: this release's perftests reportedly fail to find MPI's headers
  source: NVIDIA/nvshmem#12

- with: [efa]
  when: { nvshmem: "=3.6.5" }
  needs: { nvshmem: ">=3.7" }
  fix: "3.7.0"
  level: warning
  why: 3.6.5 can't send from memory outside its symmetric heap over efa-direct
  source: NVIDIA/nvshmem#35

- when: { nvshmem: ">=3.8", cuda: "=12.8.0" }
  from: { nvshmem: [source] }
  needs: { cuda: ">=12.8.1" }
  fix: "12.9.1"
  level: error
  why: it uses NVML's chassisSerialNumber, which CUDA 12.8.0 lacks
  source: NVIDIA/nvshmem#95; nvml.h in NVIDIA's wheels

- when: { nvshmem: ">=3.8" }
  from: { nvshmem: [source] }
  needs: { cuda: ">=12.9" }
  fix: "12.9.1"
  level: warning
  why: it reportedly fails to compile with CUDA 12.8, for want of NVML's chassisSerialNumber; 12.8.1 is the first to have that, but no build with it is confirmed
  source: NVIDIA/nvshmem#95; nvml.h in NVIDIA's wheels

- when: { sm: ">=100" }
  from: { nvshmem: [binary, wheel] }
  needs: { cuda: ">=13" }
  fix: "13.0.2"
  wheel_fix: "13.0.96"
  level: warning
  why: in NVIDIA's build for CUDA 12, the device library holds no code for Blackwell, only PTX for Hopper
  source: the contents of NVIDIA's wheels, 3.2.5 to 3.9.1

- when: { cuda: "<12" }
  from: { nvshmem: [wheel] }
  needs: { nvshmem: "<3.3" }
  fix: "3.2.5"
  level: error
  why: NVIDIA publishes no newer wheel for CUDA 11
  source: PyPI, nvidia-nvshmem-cu11

- when: { nvshmem: ">=3.2" }
  from: { nvshmem: [wheel] }
  arch: aarch64
  needs: { nvshmem: ">=3.3.20" }
  fix: "3.4.5"
  level: error
  why: 3.2.5 and 3.3.9 have no wheel for Arm
  source: PyPI, nvidia-nvshmem-cu12

# cuFFTMp

- when: { cufftmp: "=11.0" }
  needs: { cuda: ">=11, <13" }
  fix: "12.2.2"
  wheel_fix: "12.2.140"
  level: error
  why: it is built only for those
  source: docs.nvidia.com/cuda/cufftmp

- when: { cufftmp: "=11.0" }
  needs: { nvshmem: ">=2.8, <3" }
  fix: "2.10.1"
  level: error
  why: it links NVSHMEM 2
  source: docs.nvidia.com/cuda/cufftmp

- when: { cufftmp: "=11.2" }
  needs: { nvshmem: ">=3.0.6" }
  fix: "3.2.5"
  level: warning
  why: it seems to have shipped with that one
  source: docs.nvidia.com/cuda/cufftmp

- when: { cufftmp: ">=11.2, <12" }
  needs: { cuda: "=12" }
  fix: "12.8.1"
  wheel_fix: "12.8.90"
  level: error
  why: it is built only for CUDA 12; cuFFTMp 12.1.3.2 is for CUDA 13
  source: docs.nvidia.com/cuda/cufftmp

- when: { cufftmp: "=11.4" }
  needs: { nvshmem: ">=3.1.7, <4" }
  fix: "3.3.9"
  level: error
  why: the host library must be as new as its device library, in the same major version
  source: docs.nvidia.com/cuda/cufftmp

- when: { cufftmp: ">=12" }
  needs: { cuda: "=13" }
  fix: "13.0.2"
  wheel_fix: "13.0.96"
  level: error
  why: it is built only for CUDA 13; cuFFTMp 11.4.0.6 is for CUDA 12
  source: docs.nvidia.com/cuda/cufftmp

- when: { cufftmp: ">=12, <12.6" }
  needs: { nvshmem: ">=3.3.24, <4" }
  fix: "3.7.0"
  level: error
  why: the host library must be as new as its device library, in the same major version
  source: docs.nvidia.com/cuda/cufftmp

- when: { cufftmp: ">=12.6" }
  needs: { nvshmem: ">=3.8, <4" }
  fix: "3.9.1"
  level: error
  why: the host library must be as new as its device library, in the same major version
  source: docs.nvidia.com/cuda/cufftmp

- when: { cufftmp: ">=12.6" }
  needs: { nccl: ">=2.30.7" }
  fix: "2.30.7"
  level: warning
  why: its NCCL back end doesn't work with older releases
  source: docs.nvidia.com/cuda/cufftmp

- when: { sm: ">=100" }
  needs: { cufftmp: ">=11.4" }
  fix: "11.4.0.6"
  level: error
  why: older releases don't support Blackwell
  source: docs.nvidia.com/cuda/cufftmp

- when: { sm: "=103" }
  needs: { cufftmp: ">=12.1" }
  fix: "12.1.3.2"
  level: warning
  why: NVIDIA supports B300 only from 12.1, though 11.4 holds code for sm_100, which runs on it
  source: docs.nvidia.com/cuda/cufftmp; the contents of its wheel

- when: { sm: "=120" }
  needs: { cufftmp: ">=12.6" }
  fix: "12.6.0.3"
  level: warning
  why: NVIDIA supports this GPU only from 12.6, and 11.4 holds no code for it
  source: cuFFTMp 12.6.0's release notes; the contents of its wheels

- when: { sm: "<75" }
  needs: { cufftmp: "<12" }
  fix: "11.4.0.6"
  level: error
  why: newer releases are built only for CUDA 13, which dropped this GPU
  source: docs.nvidia.com/cuda/cufftmp; the contents of its wheels

- from: { cufftmp: [wheel] }
  needs: { cufftmp: ">=11.4" }
  fix: "11.4.0.6"
  level: error
  why: NVIDIA publishes no older wheel
  source: PyPI, nvidia-cufftmp-cu12

# Realm

- when: { realm: "<26" }
  from: { cuda: [base] }
  needs: { cuda: "<13" }
  fix: "12.9.1"
  level: warning
  why: it builds UCC 1.3.0 with CUDA, and that UCC predates CUDA 13 and is likely not to compile
  source: StanfordLegion/realm, CMakeLists.txt; openucx/ucc, config/m4/cuda.m4

# Our workload

- needs: { rust: ">=1.90" }
  fix: "1.95.0"
  level: error
  why: fabricbench-workload doesn't compile with older releases
  source: Cargo.toml
