# The environment that steps get. A sweep's own `env` wins over it, and an earlier entry over a later.
#
# suite:    the suite that it is for, and so for any workload that uses that library; mpi where MPI carries the data;
#           gin for a step that uses GIN, and efa-gda if it asks for that back end
# when:     all of efa, no-efa, one-node, several-nodes, network-only, container, bootstrap-NAME that must hold;
#           network-only also holds for the pairs of `nodes`
# versions: ranges that the image's versions must be known to be in
# why:      what `plan` says of it

- suite: nvshmem
  when: [efa]
  set: { NVSHMEM_REMOTE_TRANSPORT: libfabric, NVSHMEM_LIBFABRIC_PROVIDER: efa, FI_EFA_ENABLE_SHM_TRANSFER: "0" }
  why: NVSHMEM's defaults are for InfiniBand and Slingshot, and not for EFA.
  source: NVSHMEM 3.3.24's release notes; the defaults are for InfiniBand and Slingshot

- suite: nvshmem
  when: [efa, several-nodes]
  set: { NVSHMEM_DEBUG: INFO, NVSHMEM_DEBUG_SUBSYS: INIT }
  why: The log then names libfabric's provider.
  source: our own choice

- suite: nvshmem
  when: [no-efa, one-node]
  set: { NVSHMEM_REMOTE_TRANSPORT: none }
  why: One node without EFA needs no network transport.
  source: docs.nvidia.com/nvshmem/api/gen/env.html

- suite: nvshmem
  when: [bootstrap-pmix]
  set: { NVSHMEM_BOOTSTRAP: PMI, NVSHMEM_BOOTSTRAP_PMI: PMIX }
  why: The ranks find each other through PMIx.
  source: docs.nvidia.com/nvshmem/api/gen/env.html

- suite: nvshmem
  when: [bootstrap-pmi2]
  set: { NVSHMEM_BOOTSTRAP: PMI, NVSHMEM_BOOTSTRAP_PMI: PMI-2 }
  why: The ranks find each other through PMI-2.
  source: docs.nvidia.com/nvshmem/api/gen/env.html

- suite: nvshmem
  when: [bootstrap-mpi]
  set: { NVSHMEM_BOOTSTRAP: MPI, NVSHMEMTEST_USE_MPI_LAUNCHER: "1" }
  why: The ranks find each other through MPI.
  source: NVSHMEM's perftest/common/utils.cu

- suite: nvshmem
  set: { NVSHMEM_VERSION: "1" }
  why: The log then names the library that was loaded.
  source: our own choice

- suite: nvshmem
  when: [network-only]
  set: { NVSHMEM_DISABLE_MNNVL: "1" }
  why: NVLink that spans nodes would stand in for the network.
  source: NVSHMEM 3.4.5's env_defs.h; NVLink can span nodes, as on p6e-gb200

- suite: nccl
  when: [network-only]
  set: { NCCL_MNNVL_ENABLE: "0" }
  why: NVLink that spans nodes would stand in for the network.
  source: NCCL's switch for NVLink that spans nodes, as on p6e-gb200; it is set on any instance, since a sweep need not name one

- suite: nccl
  when: [network-only, one-node]
  set: { NCCL_P2P_DISABLE: "1", NCCL_SHM_DISABLE: "1", NCCL_NVLS_ENABLE: "0" }
  why: The node's ranks must talk through its network devices.
  source: "NVIDIA/nccl#611 and awslabs/awsome-distributed-ai#531; NVLS has a switch of its own (not confirmed by a run)"

- suite: nccl
  when: [network-only, one-node, efa]
  set: { FI_EFA_ENABLE_SHM_TRANSFER: "0" }
  why: Within a node, the EFA provider would use shared memory.
  source: libfabric's fi_efa(7); within a node, the provider would use shared memory (not confirmed by a run)

- suite: gin
  set: { NCCL_DEBUG: INFO, NCCL_DEBUG_SUBSYS: "INIT,ENV,NET" }
  why: The log then shows which of GIN's back ends was used.
  source: aws/aws-ofi-nccl, doc/gin-getting-started.md; NVIDIA/nccl, src/gin/gin_host_proxy.cc

- suite: efa-gda
  set: { NCCL_SYM_GIN_KERNELS_ENABLE: "0" }
  why: NCCL's own GIN kernels need strong signals, which EFA-GDA lacks.
  source: aws/aws-ofi-nccl, doc/gin-getting-started.md

- suite: nccl
  set: { NCCL_DEBUG: INFO, NCCL_DEBUG_SUBSYS: "INIT,ENV" }
  why: The log then names the network. It prints nothing while a test is timed.
  source: our own choice

- suite: nccl
  when: [efa]
  set: { FI_PROVIDER: efa }
  why: It keeps libfabric from falling back to TCP.
  source: aws/aws-ofi-nccl, doc/efa-env-var.md; it keeps libfabric from choosing TCP

- suite: nccl
  when: [efa]
  versions: { aws-ofi-nccl: "<1.7" }
  set: { FI_EFA_FORK_SAFE: "1", FI_EFA_USE_DEVICE_RDMA: "1" }
  why: AWS advises it for aws-ofi-nccl before 1.7.
  source: aws/aws-ofi-nccl, doc/efa-env-var.md

- suite: nccl
  when: [efa]
  versions: { aws-ofi-nccl: "<1.6" }
  set: { NCCL_PROTO: simple }
  why: AWS advises it for aws-ofi-nccl before 1.6.
  source: aws/aws-ofi-nccl, doc/efa-env-var.md

- suite: nccl
  when: [efa]
  versions: { aws-ofi-nccl: ">=1.9, <1.16" }
  set: { NCCL_BUFFSIZE: "8388608", NCCL_P2P_NET_CHUNKSIZE: "524288" }
  why: AWS's scripts set it for aws-ofi-nccl 1.9 to 1.15. Later releases set it themselves.
  source: awslabs/awsome-distributed-ai#1077; from 1.16 the plugin sets these itself

- suite: nccl
  when: [efa]
  versions: { aws-ofi-nccl: ">=1.13, <1.16", nccl: ">=2.22" }
  set: { NCCL_TUNER_PLUGIN: libnccl-ofi-tuner.so }
  why: It loads AWS's tuner, which aws-ofi-nccl 1.13 to 1.15 keeps in a file of its own.
  source: "aws/aws-ofi-nccl#472 and #982; with older releases the tuner fails or ignores NCCL_PROTO"

- suite: deepep
  when: [efa]
  set: { FI_PROVIDER: efa, NVSHMEM_NETDEVS_POLICY: EXTERNAL_SHARING_PCIE_SWITCH_NIC_EXCLUSIVE }
  why: AWS's scripts for DeepEP set it.
  source: awslabs/awsome-distributed-ai, micro-benchmarks/expert-parallelism

- suite: uccl
  when: [efa]
  set: { FI_PROVIDER: efa, FI_EFA_FORK_SAFE: "1" }
  why: AWS's scripts for UCCL set it.
  source: awslabs/awsome-distributed-ai, micro-benchmarks/expert-parallelism

- suite: ucx
  set: { UCX_LOG_LEVEL: info }
  why: The log then names each endpoint's transports.
  source: our own choice

- suite: realm
  set: { REALM_UCP_BOOTSTRAP_PLUGIN: realm_ucp_bootstrap_mpi.so, GASNET_OFI_SPAWNER: mpi }
  why: The ranks find each other through MPI.
  source: StanfordLegion/realm, src/realm/ucx/bootstrap; GASNet's ofi-conduit README (not confirmed by a run)

- suite: realm
  when: [efa, several-nodes]
  set: { FI_PROVIDER: efa, UCX_TLS: ^tcp }
  why: It keeps GASNet and UCX from falling back to TCP.
  source: aws/aws-ofi-nccl, doc/efa-env-var.md, and UCX's `ucx_info -f`; GASNet's ofi conduit and UCX could each choose TCP (not confirmed by a run)

- suite: mpi
  when: [efa, several-nodes]
  set: { FI_PROVIDER: efa }
  why: It keeps libfabric from falling back to TCP.
  source: aws/aws-ofi-nccl, doc/efa-env-var.md; it keeps libfabric from choosing TCP

# Only the EFA installer's Open MPI is known to have these components.
- suite: mpi
  when: [efa, several-nodes]
  versions: { efa: ">=1" }
  set: { OMPI_MCA_pml: cm, OMPI_MCA_mtl: ofi }
  why: It keeps Open MPI from falling back to TCP.
  source: "open-mpi/ompi#7107 and #9858; left to choose, Open MPI falls back to its own TCP transport (not confirmed by a run)"

- when: [container]
  set: { PMIX_MCA_gds: hash }
  why: Slurm's PMIx keeps its shared store outside the container.
  source: apptainer/singularity#5195; Slurm's PMIx keeps its shared store outside the container
