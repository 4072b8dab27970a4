# Known failures, by the text that they leave in a log. The first entry that matches a line wins.
#
# text:    any of these strings; `with` must be on the same line too
# effect:  failed | invalid | symptom (failed, shown only if nothing better is found)
#          | suspect (often harmless; counts if the run has no results)
#          | incomplete (lines are missing from the log)
#          | fallback (explains why a run that should have used EFA did not)
# when:    starting | running, if it can't be the fault of a run that has rows, or has ended
# launcher_echo: true if the launcher prints it for any step that fails, whose record says more
# source:  OWNER/REPO#N is a GitHub issue; "AWS samples" is awslabs/awsome-distributed-ai.

# The launcher and the container

- id: log-capped
  text: ["fabricbench: this log has reached its limit"]
  effect: incomplete
  cause: the step printed more than a log may hold, so the middle of its output was left out
  remedy: make it print less, or raise `max_log_size` under `cluster`
  source: our job scripts

- id: missing-slurm-pmi
  when: starting
  text: ["OMPI was not built with SLURM's PMI support"]
  effect: failed
  cause: MPI found no PMIx server
  remedy: start it with `srun --mpi=pmix`; `fabricbench doctor SWEEP --cluster` shows whether the ranks get PMIx in the container
  source: open-mpi/ompi#12146

- id: pmix-munge
  text: ["Component: munge"]
  effect: suspect
  cause: PMIx wants munge, which the image lacks
  remedy: set PMIX_MCA_psec=native
  source: NVIDIA/pyxis#139

- id: pmix-datastore
  text: ["gds_dstore.c", "gds_ds12", "gds_ds21"]
  with: PMIX ERROR
  effect: suspect
  cause: PMIx's shared-memory store is out of the container's reach
  remedy: set PMIX_MCA_gds=hash
  source: apptainer/singularity#5195

- id: pyxis-missing
  when: starting
  text: ["unrecognized option '--container-"]
  effect: failed
  cause: this Slurm has no pyxis plugin
  remedy: "install pyxis, or set `container: apptainer` or `container: none` under `cluster`"
  source: seen with Slurm 22.05

- id: pmix-plugin-missing
  when: starting
  text: ["Couldn't find the specified plugin name for mpi/pmix", "Invalid MPI type 'pmix", "invalid MPI type 'pmix"]
  effect: failed
  cause: this Slurm has no PMIx plugin
  remedy: see `srun --mpi=list`, and set `mpi` under `cluster` to one of those
  source: Slurm's src/common/slurm_mpi.c

- id: container-no-space
  text: ["No space left on device", "Cannot write: No space left"]
  effect: failed
  cause: a disk filled up, most often while the image was unpacked
  remedy: point ENROOT_DATA_PATH and ENROOT_TEMP_PATH at a larger local disk, in the nodes' enroot.conf; pyxis ignores your shell's
  source: NVIDIA/enroot#187

- id: container-whiteout
  text: ["failed to create ovlfs whiteout"]
  effect: failed
  cause: enroot's temporary folder is on network storage
  remedy: point ENROOT_TEMP_PATH at a local disk, in enroot.conf
  source: NVIDIA/enroot#69

- id: pmi-hook
  when: starting
  text: ["Command not found: scontrol"]
  effect: failed
  cause: enroot's 50-slurm-pmi.sh hook can't find scontrol, so no container starts under PMIx
  remedy: the cluster's owner can put Slurm's bin folder on slurmd's PATH, or remove the hook, as PMIx also works without it
  source: NVIDIA/enroot#136

- id: container-gpu-hook
  when: starting
  text: ["Command not found: nvidia-container-cli"]
  effect: failed
  cause: enroot can't give the container its GPUs, as nvidia-container-cli is missing
  remedy: install libnvidia-container-tools on every node
  source: NVIDIA/enroot, conf/hooks/98-nvidia.sh

- id: container-mount
  when: starting
  text: ["--container-mounts: source path does not exist"]
  effect: failed
  cause: the source of a mount is not there
  remedy: check `mounts` under `cluster`; each source must exist on every node
  source: seen with pyxis 0.24

- id: container-start
  when: starting
  text: ["pyxis: couldn't start container", "pyxis: container start failed", "pyxis: failed to start container", "pyxis: failed to create container", "pyxis: failed to import docker image", "FATAL:   container creation failed", "FATAL:   could not open image"]
  effect: symptom
  cause: the container did not start
  remedy: read the lines around this one; the image and each mount must exist on every node
  source: NVIDIA/pyxis, pyxis_slurmstepd.c; seen with apptainer 1.4

- id: program-missing
  when: starting
  text: ["env: ", "execve(): ", "execvp(): "]
  with: No such file or directory
  effect: failed
  cause: the benchmark's program is not there
  remedy: use an image that has it (`fabricbench inspect`), or say where it is under `paths`
  source: seen with coreutils and Slurm 22.05

- id: hwloc-missing
  text: ["libhwloc.so.15: cannot open"]
  effect: fallback
  cause: aws-ofi-nccl needs hwloc, which is not installed
  remedy: add the package libhwloc15 to the image
  source: PrimeIntellect-ai/prime-rl#3452

- id: library-missing
  when: starting
  text: ["error while loading shared libraries"]
  effect: failed
  cause: a shared library is missing
  remedy: add its folder to LD_LIBRARY_PATH; libcuda.so.1 comes from the host's driver, by way of the container's GPU hook
  source: glibc's loader

- id: out-of-host-memory
  text: ["oom-kill event", "oom_kill event", ": Out Of Memory"]
  effect: failed
  cause: a rank ran out of host memory
  remedy: use smaller sizes, or ask for more with `--mem=0` under `sbatch_flags`
  source: Slurm's cgroup plugin

- id: node-failure
  when: running
  text: ["DUE TO NODE FAILURE", "srun: error: Node failure on"]
  effect: failed
  cause: a node went down during the run
  remedy: run it again
  source: seen with Slurm 22.05

- id: job-time-limit
  when: running
  text: ["DUE TO TIME LIMIT"]
  effect: failed
  cause: Slurm's time limit ended the run
  remedy: allow more time, or use fewer sizes and iterations
  source: seen with Slurm 22.05

# The driver and the GPU

- id: stale-cuda-compat
  text: ["unsupported display driver / cuda driver combination"]
  effect: failed
  cause: the image's cuda-compat libraries are older than the host's driver
  remedy: purge the cuda-compat-* packages from the image
  source: "AWS samples #314 and #476"

- id: driver-too-old
  text: ["driver version is insufficient"]
  effect: failed
  cause: the host's NVIDIA driver is missing, or too old for this CUDA
  remedy: CUDA 12 needs driver 525 or newer and CUDA 13 needs 580; check that the container gets the GPUs
  source: CUDA's release notes

- id: no-gpu
  text: ["no CUDA-capable device is detected"]
  effect: failed
  cause: the process sees no GPU
  remedy: ask Slurm for GPUs, and check CUDA_VISIBLE_DEVICES and the container's GPU hook
  source: the CUDA runtime's error strings

- id: fabric-manager
  text: ["system not yet initialized"]
  effect: failed
  cause: NVIDIA Fabric Manager is stuck or not running on a node
  remedy: restart nvidia-fabricmanager there, or replace the node
  source: AWS samples, expert-parallelism/RESULTS-p5.md

- id: wrong-gpu-architecture
  text: ["no kernel image is available"]
  effect: failed
  cause: the image was compiled for another GPU
  remedy: build it with this cluster's `instance` in its profile
  source: the CUDA runtime's error strings

- id: illegal-memory-access
  text: ["an illegal memory access was encountered"]
  effect: failed
  cause: a GPU kernel read or wrote memory that it must not
  remedy: check that the library is recent enough for this GPU and the test has enough ranks, then look for Xid errors in dmesg
  source: seen with nccl-tests 2.19 and NVSHMEM 3.5.19

- id: gpu-memory-exhausted
  text: ["cuMemCreate failed"]
  effect: failed
  cause: NVSHMEM could not get GPU memory; JAX, for one, takes most of it in advance
  remedy: with JAX, set XLA_PYTHON_CLIENT_PREALLOCATE=false; otherwise use smaller sizes or lower NVSHMEM_SYMMETRIC_SIZE
  source: the README of NVIDIA's JAX cuFFTMp sample; deepseek-ai/DeepEP#157

- id: nvls-stale
  text: ["status: 401 cuMemMap failed"]
  effect: failed
  cause: the NVLink switches' state is stale
  remedy: set NVSHMEM_DISABLE_NVLS=1, or have the node reset
  source: NVIDIA/nvshmem#40

# EFA, libfabric and aws-ofi-nccl

- id: plugin-missing
  text: ["No plugin found (libnccl-net.so)", "Could not find: libnccl-net.so"]
  effect: fallback
  cause: NCCL did not find aws-ofi-nccl
  remedy: put the plugin's folder on LD_LIBRARY_PATH
  source: NVIDIA/nccl#959

- id: libfabric-too-old
  text: ["version `FABRIC_1."]
  with: not found
  effect: failed
  cause: libfabric is older than the one that this library was built against
  remedy: use a newer EFA installer, or build the library from source in the same image
  source: "AWS samples #292"

- id: plugin-init
  text: ["aws-ofi-nccl initialization failed"]
  effect: fallback
  cause: aws-ofi-nccl could not start, for want of EFA devices or because it doesn't suit this NCCL
  remedy: check /dev/infiniband in the container; `fabricbench render` says which versions go together
  source: AWS samples, 3.test_cases/pytorch/cosmos3/README.md

- id: efa-not-exposed
  text: ["Selected Provider is tcp", "Selected provider is tcp"]
  effect: fallback
  cause: libfabric found no EFA device
  remedy: attach EFA interfaces to the instance, and expose /dev/infiniband to the container
  source: aws/aws-ofi-nccl#803

- id: memory-registration
  text: ["Unable to register memory (type = 2)"]
  effect: failed
  cause: EFA could not register GPU memory, as with installers before 1.29.1 under NCCL 2.19 or newer
  remedy: upgrade the EFA installer, on the host too
  source: "AWS samples #203"

- id: memlock
  text: ["Failure to post internal receive buffers"]
  effect: failed
  cause: the limit on locked memory is too low
  remedy: set memlock to unlimited for slurmd and in the container
  source: "AWS samples #647"

- id: unresponsive-receiver
  text: ["Unresponsive receiver"]
  effect: failed
  cause: EFA packets don't reach a peer
  remedy: let the security group reach itself, inbound and outbound, and keep the nodes in one subnet
  source: "ofiwg/libfabric#8889; AWS samples #546"

- id: peer-died
  text: ["Invalid receiver queue pair number"]
  effect: failed
  cause: a peer process died, most often killed for lack of memory
  remedy: look at that node's dmesg
  source: "AWS samples #312"

# NVSHMEM

- id: wrong-ranks-for-pair
  text: ["This test requires exactly two processes"]
  effect: failed
  cause: this test needs exactly two PEs, and got another number or a bootstrap that doesn't match the launcher
  remedy: start two ranks; under `srun --mpi=pmix` set NVSHMEM_BOOTSTRAP_PMI=PMIX, and under mpirun NVSHMEMTEST_USE_MPI_LAUNCHER=1
  source: seen with NVSHMEM 3.5.19

- id: shared-gpu
  text: ["not supported with limited MPG"]
  effect: failed
  cause: several PEs share one GPU, and NVSHMEM doesn't support this call that way
  remedy: give each PE a GPU of its own, or run this test with one PE
  source: seen with NVSHMEM 3.5.19

- id: bootstrap-pmix-symbol
  text: ["undefined symbol: pmix_"]
  effect: failed
  cause: NVSHMEM's PMIx bootstrap was built against another release of PMIx
  remedy: "set `nvshmem_bootstrap: mpi` under `cluster`, or build NVSHMEM from source"
  source: seen with NVSHMEM 3.5.19 on Ubuntu 24.04

- id: bootstrap-load
  text: ["Bootstrap unable to load", "Bootstrap library dlopen failed"]
  effect: symptom
  cause: NVSHMEM could not load its bootstrap plugin
  remedy: put NVSHMEM's and MPI's lib folders on LD_LIBRARY_PATH, or choose another `nvshmem_bootstrap`
  source: seen with NVSHMEM 3.5.19

- id: libfabric-transport-crash
  text: ["nvshmem_transport_libfabric.so"]
  with: "(+0x"
  effect: failed
  cause: NVSHMEM's libfabric transport crashed, as it does on a host with no EFA device
  remedy: check `fi_info -p efa` in the container; on one node, set NVSHMEM_REMOTE_TRANSPORT=none
  source: seen with NVSHMEM 3.5.19

- id: no-remote-transport
  text: ["building transport map failed", "is not accessible, exiting"]
  effect: failed
  cause: NVSHMEM has no transport that reaches the other PEs
  remedy: on EFA, set NVSHMEM_REMOTE_TRANSPORT=libfabric and NVSHMEM_LIBFABRIC_PROVIDER=efa
  source: deepseek-ai/DeepEP#223

- id: peermem-missing
  text: ["nvidia_peermem detected. Skipping transport"]
  effect: suspect
  cause: NVSHMEM tried InfiniBand, and found no nvidia_peermem module
  remedy: on EFA, set NVSHMEM_REMOTE_TRANSPORT=libfabric and NVSHMEM_LIBFABRIC_PROVIDER=efa; on InfiniBand, load that module
  source: deepseek-ai/DeepEP#55

- id: gdrcopy-missing
  text: ["GDRCopy support not enabled"]
  effect: suspect
  cause: NVSHMEM needs GDRCopy on EFA, and /dev/gdrdrv is not there
  remedy: load the gdrdrv module on the host, and mount /dev/gdrdrv into the container
  source: AWS samples, expert-parallelism/ep-backend-comparison

- id: nvshmem-library-mismatch
  text: ["does not match with NVSHMEM host library version"]
  effect: failed
  cause: an older libnvshmem_host.so was loaded than the program was built with
  remedy: put the right NVSHMEM first on LD_LIBRARY_PATH
  source: NVIDIA/nvshmem#32

- id: efa-direct-local-memory
  text: ["EFA direct requires FI_MR_LOCAL"]
  effect: failed
  cause: NVSHMEM 3.6.5 can't send from memory outside its symmetric heap over EFA
  remedy: use another release of NVSHMEM
  source: NVIDIA/nvshmem#35

- id: heap-exhausted
  text: ["Not enough space for allocating memory", "buffer allocation failed"]
  effect: failed
  cause: NVSHMEM's symmetric heap is too small
  remedy: raise NVSHMEM_SYMMETRIC_SIZE, or use smaller sizes or a smaller NVSHMEM_REDUCE_SCRATCH_SIZE
  source: seen with NVSHMEM 3.8.0

- id: atomic-not-implemented
  text: ["RMA/AMO verb"]
  with: not implemented
  effect: failed
  cause: this transport lacks the atomic operation that the test uses
  remedy: run it within a node, or choose another `atomic_op`
  source: seen with NVSHMEM 3.3.9 over IBRC

- id: peer-not-mapped
  text: ["peer memory not accessible for LD/ST"]
  effect: failed
  cause: this test stores straight into the peer's memory, which works only within a node
  remedy: "use `placement: intra-node`"
  source: seen with NVSHMEM 3.3.9

- id: invalid-reduction
  text: ["Invalid reduction operation"]
  effect: failed
  cause: and, or and xor don't work on this type
  remedy: use size, uint, int32, uint32, int64 or uint64
  source: NVSHMEM's perftest/host/coll

- id: unknown-option
  text: ["Unknown option character", "Unknown option `", ": invalid option -- "]
  effect: invalid
  cause: the benchmark didn't know a flag, and dropped it and the ones after it
  remedy: remove that flag; `fabricbench list benchmarks` shows what each test takes
  source: seen with NVSHMEM 3.5.19

- id: replaced-value
  when: starting
  text: ["invalid type ", "invalid op "]
  with: ", defaulting to "
  effect: invalid
  cause: nccl-tests didn't know the data type or operation that was asked for, and ran another
  remedy: choose another `datatype` or `reduce_op`, or use a newer NCCL and nccl-tests
  source: NVIDIA/nccl-tests, src/common.h

- id: replaced-option
  when: starting
  text: ["not supported before NCCL "]
  with: "Option -"
  effect: invalid
  cause: this NCCL is too old for an option, so nccl-tests ignored or replaced the option
  remedy: remove that option, or use a newer NCCL
  source: NVIDIA/nccl-tests, src/common.cu

- id: replaced-setting
  text: ["Invalid value "]
  with: ", using default"
  effect: invalid
  cause: NCCL could not read the value of a variable, and used its default instead
  remedy: correct that variable; NCCL takes a plain number
  source: NVIDIA/nccl, src/misc/param.cc

- id: usage-only
  when: starting
  text: ["Accepted arguments:", "[-t,--nthreads <num threads>]", "-n [Iterations] -S [Max message size]"]
  effect: suspect
  cause: the benchmark printed its usage and ran nothing
  remedy: check its flags; `fabricbench list benchmarks` shows what each test takes
  source: seen with NVSHMEM 3.5.19; NVIDIA/nccl-tests, src/common.cu

# Results

- id: wrong-values
  text: ["Out of bounds values"]
  with: FAILED
  effect: invalid
  cause: the collective computed wrong values
  remedy: don't use this stack; try NCCL_PROTO=Simple and other nodes to narrow it down
  source: NVIDIA/nccl-tests, src/common.cu; for a footer behind text that hides it from the reader

# UCX

- id: ucx-without-cuda
  when: starting
  text: ["unsupported memory type"]
  with: UCX
  effect: failed
  cause: this UCX was built without CUDA, or sees no GPU
  remedy: "use an image whose profile has `ucx` and `cuda`, or `memory: host`"
  source: ucx_perftest 1.13

- id: ucx-unreachable
  text: ["client failed. connect() failed", "server failed. bind() failed"]
  effect: failed
  cause: ucx_perftest's client and server did not find each other
  remedy: check that nodes can reach each other by their Slurm names, on TCP ports from 20000 to 29999
  source: ucx_perftest 1.13

# Our workload

- id: workload-refused
  when: starting
  text: ["fabricbench-workload: error: "]
  effect: failed
  cause: the workload refused to run
  remedy: its own line says why, and what to change
  source: src/workload/main.rs

# Signs of failure that say little of the cause

- id: nccl-test-failure
  text: ["Test NCCL failure", "Test CUDA failure", ": Test failure ", "Test timeout"]
  effect: symptom
  cause: a call in nccl-tests failed
  remedy: run it with NCCL_DEBUG=INFO, and read the first NCCL WARN line
  source: NVIDIA/nccl-tests, src/common.h

- id: cuda-call-failed
  text: ["] cuda failed with "]
  effect: symptom
  cause: a CUDA call in the perftest failed
  remedy: its own line names the error
  source: NVSHMEM's perftest/common/utils.h

- id: nvshmem-error
  text: ["non-zero status: ", "error status: "]
  with: ".cpp:"
  effect: suspect
  cause: NVSHMEM reported an error
  remedy: run it with NVSHMEM_DEBUG=INFO, and read the first error
  source: seen with NVSHMEM 3.3 to 3.8

- id: crashed
  text: ["Segmentation fault", "*** Process received signal ***", "exited on signal", "double free or corruption", "Bus error", "(core dumped)"]
  effect: symptom
  cause: a rank crashed
  remedy: read the lines before this one, and run it with NCCL_DEBUG=INFO or NVSHMEM_DEBUG=INFO
  source: seen with Open MPI 4.1

- id: stopped
  launcher_echo: true
  when: running
  text: ["mpirun: Forwarding signal", "srun: forcing job termination", " CANCELLED AT ", "srun: Job step aborted"]
  effect: symptom
  cause: the run was stopped from outside, most often by a time-out because it hung or was slow
  remedy: allow more time, or use fewer sizes and iterations; a perftest's output is lost when it is killed
  source: seen with Open MPI 4.1 and Slurm

- id: rank-failed
  launcher_echo: true
  text: [": Exited with exit code ", "a non-zero exit code", "exited with non-zero status", "MPI_ABORT was invoked", "Traceback (most recent call last)"]
  effect: symptom
  cause: a rank ended with an error
  remedy: read the lines before this one
  source: seen with Open MPI 4.1 and Slurm
