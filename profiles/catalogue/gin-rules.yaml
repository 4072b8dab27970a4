# What a step needs in order to use GIN, NCCL's GPU-initiated networking. `plan` applies these rules
# to the step's image and instance type, and `doctor` applies those with `host` to the nodes.
# Of several entries with one `id` the first counts, so an entry of yours can replace one of these.
#
# A rule applies to a step that uses GIN, if all of these hold that it has:
#   on_efa:    true, for a cluster with EFA
#   backends:  the step asks for one of proxy, gdaki, gpi or efa-gda
#   option:    the step has this key under `args`
# It then asks for these, or with none of them it rules the step out:
#   needs:     ranges of the image's versions. A version that is not known gets a warning
#   instances: patterns, of which the instance type must match one
#   max_args:  keys of `args` that must be given, with the largest value of each
#   host:      ranges of what the nodes have: gdrdrv, efa-module and peer-mapping-override
# level: error (the step is refused) or warning (not confirmed)

- id: nccl-on-efa
  on_efa: true
  needs: { nccl: ">=2.31.2" }
  level: error
  why: AWS supports GIN on EFA from that release
  remedy: use an image with nccl 2.31.2 or newer, such as efa-2026-12
  source: &guide aws/aws-ofi-nccl, doc/gin-getting-started.md

- id: plugin
  on_efa: true
  needs: { aws-ofi-nccl: ">=1.21" }
  level: error
  why: AWS supports GIN on EFA from that release
  remedy: set aws-ofi-nccl to 1.21.1 or newer, or to bundled with efa 1.50.0 or newer
  source: *guide

- id: gdrcopy
  on_efa: true
  needs: { gdrcopy: ">=2.5" }
  level: error
  why: aws-ofi-nccl doesn't start GIN without it
  remedy: set gdrcopy to 2.5.2 or newer
  source: *guide

- id: nccl
  needs: { nccl: ">=2.28" }
  level: error
  why: older releases have no GIN
  remedy: use an image with nccl 2.31.2 or newer, such as efa-2026-12
  source: NVIDIA/nccl#1845

- id: other-networks
  on_efa: true
  backends: [gdaki, gpi]
  level: error
  why: it is for NVIDIA's network adapters, and not for EFA
  remedy: set NCCL_GIN_TYPE to 5 for EFA-GDA, or to 2 for the proxy
  source: NCCL's user guide, ncclGinType_t

- id: efa-gda-installer
  backends: [efa-gda]
  needs: { efa: ">=1.50" }
  level: error
  why: older installers lack libfabric 2.6 and rdma-core 64
  remedy: set efa to 1.50.0 or newer, or set NCCL_GIN_TYPE to 2 for the proxy
  source: *guide

- id: efa-gda-instance
  backends: [efa-gda]
  instances: [p5en.*, p6-b200.*, p6-b300.*]
  level: error
  why: AWS supports it only on those
  remedy: use one of those instance types, or set NCCL_GIN_TYPE to 2 for the proxy
  source: *guide

# nccl-tests' GIN kernels

- id: efa-gda-ctas
  backends: [efa-gda]
  option: device_implementation
  max_args: { ctas: 2 }
  level: warning
  why: an EFA device has only 512 signals and counters, and nccl-tests' default is 16 CTAs
  remedy: "give it `ctas: 2`"
  source: *guide

- id: efa-gda-nccl-tests
  backends: [efa-gda]
  option: device_implementation
  needs: { nccl-tests: ">=2.20" }
  level: warning
  why: until August 2026 its kernels asked for strong signals, which EFA-GDA lacks, and it is not confirmed which release changed that
  remedy: use the newest nccl-tests
  source: NVIDIA/nccl-tests#394

# The nodes

- id: gdrdrv
  on_efa: true
  host: { gdrdrv: ">=2.5" }
  level: error
  why: aws-ofi-nccl doesn't start GIN without it
  remedy: install GDRCopy's kernel module, 2.5 or newer, on the nodes, and load it
  source: *guide

- id: efa-gda-driver
  backends: [efa-gda]
  host: { efa-module: ">=3.3" }
  level: error
  why: AWS supports it from that release
  remedy: run the EFA installer 1.50.0 or newer on the nodes, and reboot them
  source: *guide

- id: efa-gda-peer-mapping
  backends: [efa-gda]
  host: { peer-mapping-override: ">=1" }
  level: error
  why: NVIDIA's driver otherwise refuses to map an EFA device into the GPU's memory
  remedy: put `options nvidia NVreg_RegistryDwords="PeerMappingOverride=1"` into a file in /etc/modprobe.d on the nodes, and reboot them
  source: *guide
