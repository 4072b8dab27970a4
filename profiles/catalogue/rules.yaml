# Which versions go together. A rule applies when all of `when` holds, and then `needs` must hold
# of whatever the image has. Beside components, both can speak of `sm` (the GPU's architecture),
# `driver` and `ubuntu`; `from`, `instances` and `arch` narrow a rule further.
#
# with:  components that the image must have for the rule to apply, in any version
# wants: a component that must then be there too, in the place of `needs`
# level: error (known to be broken; --force overrides) or warning (untested or unconfirmed)
# fix:   a version of the needed component that fits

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

# Instances

- instances: [p5en.48xlarge]
  needs: { aws-ofi-nccl: ">=1.13" }
  fix: "1.14.0"
  level: error
  why: older plugins don't know this instance
  source: aws/aws-ofi-nccl, RELEASENOTES.md

- instances: [p6-b200.48xlarge]
  needs: { cuda: ">=12.8" }
  fix: "12.8.1"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b200.48xlarge]
  needs: { driver: ">=570" }
  fix: "570"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b200.48xlarge]
  needs: { efa: ">=1.41" }
  fix: "1.41.0"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b200.48xlarge]
  needs: { aws-ofi-nccl: ">=1.15.0" }
  fix: "1.15.0"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb200.36xlarge]
  needs: { cuda: ">=12.8" }
  fix: "12.8.1"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb200.36xlarge]
  needs: { driver: ">=570" }
  fix: "570"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb200.36xlarge]
  needs: { efa: ">=1.42" }
  fix: "1.42.0"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6e-gb200.36xlarge]
  needs: { aws-ofi-nccl: ">=1.15.0" }
  fix: "1.15.0"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b300.48xlarge]
  needs: { cuda: ">=13.0" }
  fix: "13.0.2"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b300.48xlarge]
  needs: { driver: ">=580" }
  fix: "580"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b300.48xlarge]
  needs: { efa: ">=1.44" }
  fix: "1.44.0"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

- instances: [p6-b300.48xlarge]
  needs: { aws-ofi-nccl: ">=1.17.1" }
  fix: "1.17.1"
  level: error
  why: that is AWS's minimum for this instance
  source: docs.aws.amazon.com/dlami/latest/devguide/p6-support-dlami.html

# GPU architectures and drivers

- when: { sm: "=80" }
  needs: { cuda: ">=11.0" }
  fix: "12.2.2"
  level: error
  why: older releases can't compile for this GPU
  source: NVIDIA/nccl, makefiles/common.mk

- when: { sm: ">=89, <100" }
  needs: { cuda: ">=11.8" }
  fix: "12.2.2"
  level: error
  why: older releases can't compile for this GPU
  source: NVIDIA/nccl, makefiles/common.mk

- when: { sm: ">=100" }
  needs: { cuda: ">=12.8" }
  fix: "12.8.1"
  level: error
  why: older releases can't compile for this GPU
  source: NVIDIA/nccl, makefiles/common.mk

- when: { sm: "=103" }
  needs: { cuda: ">=12.9" }
  fix: "13.0.2"
  level: error
  why: older releases can't compile for this GPU
  source: sonots/cumo#156

- when: { sm: "<75" }
  needs: { cuda: "<13" }
  fix: "12.9.1"
  level: error
  why: CUDA 13 dropped this GPU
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
  level: warning
  why: it was tested only with those
  source: NVSHMEM's release notes

- when: { nvshmem: ">=3.6.5" }
  from: { nvshmem: [binary, wheel] }
  needs: { efa: ">=1.39" }
  fix: "1.43.2"
  level: error
  why: NVIDIA's build needs the symbol version FABRIC_1.8, which libfabric 1.22 lacks
  source: the symbols of NVIDIA's 3.6.5 and 3.9.1 binaries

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

# cuFFTMp

- when: { cufftmp: "=11.0" }
  needs: { cuda: ">=11, <13" }
  fix: "12.2.2"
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
  level: error
  why: older releases don't support B300
  source: docs.nvidia.com/cuda/cufftmp

# Our workload

- needs: { rust: ">=1.90" }
  fix: "1.95.0"
  level: error
  why: fabricbench-workload doesn't compile with older releases
  source: Cargo.toml
