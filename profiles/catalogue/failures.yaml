# Known failures, by the text that they leave in a log. The first entry that matches a line wins.
#
# text:    any of these strings. The line must also hold one of `with`, and none of `unless`
# effect:  failed | invalid
#          | error (failed, unless the run went on after it or is whole)
#          | suspect (often harmless; counts if the run has no results)
#          | aftermath (an error that follows another; shown only if nothing better is found)
#          | symptom (failed, shown only if nothing better is found)
#          | clue (proves nothing; shown for a failure that nothing else explains)
#          | incomplete (lines are missing from the log)
#          | fallback (explains why a run that should have used EFA did not)
#          | harmless (keeps later entries from matching)
# when:    starting | running, if it can't be the fault of a run that has rows, or has ended
# may_follow: true if another failure can cause it, so that any error before it wins
# quote:   line | rest (after the text), to add the line's own words to the cause
# launcher_echo: true if the launcher prints it for any step that fails, whose record says more
# remedy_without_debug: the remedy for a log with no debug output
# source:  OWNER/REPO#N is a GitHub issue; "AWS samples" is awslabs/awsome-distributed-ai.

# Warnings that runs which end well print too

- id: spare-device
  text: ["error obtaining device attributes", "error initializing an OpenFabrics device", "Failed to open libibverbs", "libibverbs: Warning: ", "more processes have sent help message", "more process has sent help message", "to 0 to see all help / error messages"]
  effect: harmless
  cause: a library could not use a device that the run does not need
  source: "NVIDIA/nccl-tests#318 and #188; NVIDIA/nccl#229 and #1044"

- id: libfabric-probe
  text: ["gdrcopy_dl_hmem_init failed", "Failed to dlopen lib", "fi_getinfo_()", "FI_HMEM capability requires RDMA", "Failed to register CUDA buffer with the EFA device", "cuda_gdrcopy_hmem_init()", "ofi_hmem_init()"]
  with: <warn>
  effect: harmless
  cause: libfabric looked for a feature that it can do without
  source: "aws/aws-ofi-nccl#141, #161 and #889; ofiwg/libfabric#11256"

# The launcher and the container

- id: log-capped
  text: ["fabricbench: this log has reached its limit"]
  effect: incomplete
  cause: the step printed more than a log may hold, so the middle of its output was left out
  remedy: make it print less, or raise `max_log_size` under `cluster`
  source: our job scripts

- id: missing-slurm-pmi
  when: starting
  text: ["OMPI was not built with SLURM's PMI support", "appears to have been direct launched using \"srun\""]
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

- id: mpi-component
  when: starting
  text: ["cannot be selected", "No components were able to be opened in the "]
  with: ["PML ", " framework"]
  effect: error
  cause: Open MPI lacks the component that it was told to use, or that component found no device
  remedy: check `--mca` and the OMPI_MCA_ variables; EFA needs `pml=cm` with `mtl=ofi`, and its devices in the container
  source: Open MPI's pml_base_select.c and its help files

- id: wrong-mpi-plugin
  when: starting
  text: ["An error occurred in MPI_Init", "Local abort before MPI_INIT", "It looks like MPI_INIT failed", "It looks like orte_init failed", "Fatal error in PMPI_Init", "Fatal error in MPI_Init", "PMI2_Init failed to intialize", "PMI2_Init failed to initialize"]
  effect: symptom
  cause: MPI could not start, most often because srun's --mpi does not fit the image's MPI
  remedy: "`srun --mpi=list` shows the choices; use the one that the image's MPI was built for, most often pmix, and set it as `mpi` under `cluster`"
  source: NVIDIA/pyxis#78

- id: too-few-slots
  when: starting
  text: ["not enough slots available in the system"]
  effect: failed
  cause: mpirun was asked for more ranks than its hosts have slots
  remedy: give each host its slots, as in `--host a:8,b:8` or `slots=8` in the hostfile
  source: NVIDIA/nccl-tests#21

- id: mpi-tcp-interface
  text: ["Open MPI failed to TCP connect to a peer", "Open MPI detected an inbound MPI TCP connection", "Open MPI accepted a TCP connection from what appears"]
  effect: error
  cause: Open MPI chose a network interface on which the nodes can't reach each other
  remedy: set OMPI_MCA_btl_tcp_if_exclude=lo,docker0, or name the right interface in OMPI_MCA_btl_tcp_if_include; the security group must let the nodes reach each other
  source: open-mpi/ompi#12232

- id: mpirun-daemons
  text: ["was unable to reliably start one or more daemons", "has lost communication with a remote daemon"]
  effect: symptom
  cause: mpirun could not start or reach its daemon on another node
  remedy: check that ssh reaches every host without a password, and that each has the same Open MPI on its PATH
  source: Open MPI's help files

- id: slurm-refused
  when: starting
  text: ["Unable to allocate resources", "Unable to create step for job", "Batch job submission failed"]
  effect: failed
  quote: line
  cause: Slurm refused the request
  remedy: ask for no more nodes, tasks and GPUs than the partition or the job has; `fabricbench doctor SWEEP --cluster` checks a sweep
  source: Slurm's messages

- id: slurm-plugin
  when: starting
  text: ["plugin_load_from_file: ", "Incompatible Slurm plugin "]
  with: spank
  effect: failed
  quote: rest
  cause: Slurm could not load a plugin, which was most likely built for another release of Slurm
  remedy: have the plugin rebuilt against this Slurm's headers
  source: NVIDIA/pyxis#25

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

- id: shm-too-small
  text: ["/dev/shm/nccl-", "posix_fallocate failed", "Error while creating shared memory segment", "failed to extend /dev/shm"]
  unless: ["attaching", "Too many open files", "Permission denied", "No such file"]
  effect: error
  cause: /dev/shm is too small for NCCL's shared memory
  remedy: give the container more, as with Docker's `--shm-size=1g` or `--ipc=host`, or an emptyDir in memory at /dev/shm on Kubernetes
  source: NVIDIA/nccl#290; NVIDIA/nccl-tests#166; pytorch/ci-infra#490

- id: shm-not-shared
  text: ["Error while attaching to shared memory segment"]
  effect: error
  cause: a rank could not open the shared memory of another on its node
  remedy: let a node's ranks share one /dev/shm, with RemoveIPC=no in systemd's logind.conf; if the size is 0, set NCCL_CUMEM_HOST_ENABLE=0
  source: NVIDIA/nccl#2190

- id: container-no-space
  when: starting
  text: ["No space left on device", "Cannot write: No space left"]
  with: ["pyxis", "enroot", "squashfs", "tar: ", "Cannot write", "FATAL", "Write failed", "write failed"]
  unless: ["user namespace"]
  effect: failed
  cause: a disk filled up, most often while the image was unpacked
  remedy: point ENROOT_DATA_PATH and ENROOT_TEMP_PATH at a larger local disk, in the nodes' enroot.conf; pyxis ignores your shell's
  source: NVIDIA/enroot#187

- id: no-space
  text: ["No space left on device"]
  unless: ["user namespace"]
  effect: error
  quote: line
  cause: a disk or a device ran out of space
  remedy: check `df` on the nodes, for /tmp and /dev/shm too
  source: glibc's error strings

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
  text: ["--container-mounts: source path does not exist", "enroot-mount: failed to mount"]
  with: ["does not exist", "No such file"]
  effect: failed
  cause: the source of a mount is not there
  remedy: check `mounts` under `cluster`; each source must exist on every node
  source: seen with pyxis 0.24

- id: container-mount
  when: starting
  text: ["enroot-mount: failed to mount: "]
  effect: failed
  quote: rest
  cause: enroot could not make a mount
  remedy: check `mounts` under `cluster`, and that its source can be read on every node, even where NFS squashes root
  source: NVIDIA/enroot#140

- id: container-driver-too-old
  when: starting
  text: ["nvidia-container-cli: requirement error"]
  effect: failed
  cause: the host's NVIDIA driver is too old for the image's CUDA
  remedy: upgrade the driver, or use an image with an older CUDA
  source: NVIDIA/nvidia-docker#1442

- id: container-namespace
  when: starting
  text: ["failed to create user namespace"]
  effect: failed
  cause: the kernel doesn't let users create the namespaces that enroot needs
  remedy: "allow them on every node: raise user.max_user_namespaces, and on Ubuntu 24.04 set kernel.apparmor_restrict_unprivileged_userns=0"
  source: "NVIDIA/pyxis#36; NVIDIA/enroot#61 and #247"

- id: container-folders
  when: starting
  text: ["mkdir: cannot create directory", "pyxis: couldn't mkdir"]
  with: ["pyxis", "enroot"]
  effect: failed
  cause: enroot or pyxis can't create its working folders on a node
  remedy: create the folders of enroot.conf and /run/pyxis at boot or in Slurm's prolog, so that the user can write there
  source: "NVIDIA/pyxis#4, #12 and #138"

- id: image-refused
  when: starting
  text: ["401 Unauthorized", "403 Forbidden", "404 Not Found", "returned error code: 40"]
  with: ["pyxis", "[ERROR] URL"]
  effect: failed
  cause: the registry has no such image, or wants a login
  remedy: write a file as ./NAME.sqsh and a registry's image as REGISTRY#IMAGE:TAG; a login goes into ~/.config/enroot/.credentials
  source: "NVIDIA/pyxis#67, #71 and #168"

- id: shared-runtime-path
  when: starting
  text: ["Failed to read existing filesystem", "SQUASHFS superblock on "]
  with: ["will not overwrite", "/pyxis/"]
  effect: failed
  cause: two imports of the image wrote to one file, as they do if pyxis's runtime_path is on shared storage
  remedy: give the job a .sqsh file, or have pyxis's runtime_path moved to a local disk
  source: aws-samples/aws-parallelcluster-post-install-scripts#20

- id: image-missing
  when: starting
  text: ["No such file or directory", "Invalid image format", "Can't find a SQUASHFS superblock", "Can't find a valid SQUASHFS superblock"]
  with: ["[ERROR] No such file or directory: ", "[ERROR] Invalid image format", "SQUASHFS superblock"]
  effect: failed
  cause: a node can't read the image's file
  remedy: put the whole file on storage that every node shares, and give its absolute path
  source: NVIDIA/pyxis#127

- id: pyxis-missing-on-node
  when: starting
  text: ["SPANK plugin \"pyxis\" option"]
  with: not found
  effect: failed
  cause: a compute node's slurmd has not loaded pyxis
  remedy: install pyxis on every node, and restart slurmd
  source: NVIDIA/pyxis#84

- id: container-start
  when: starting
  text: ["pyxis: couldn't start container", "pyxis: container start failed", "pyxis: failed to start container", "pyxis: failed to create container", "pyxis: failed to import docker image", "FATAL:   container creation failed", "FATAL:   could not open image", "pyxis: container exited too soon", "pyxis: child ", "pyxis: printing ", "pyxis: couldn't execute enroot", "pyxis: if the image has an unusual entrypoint", "required plugin spank_pyxis.so: task_init"]
  effect: symptom
  cause: the container did not start
  remedy: check that every node has enroot, the image and each mount; `fabricbench doctor SWEEP --cluster` tries them
  source: NVIDIA/pyxis, pyxis_slurmstepd.c; seen with apptainer 1.4

- id: program-missing
  when: starting
  text: ["env: ", "execve(): ", "execvp(): "]
  with: No such file or directory
  unless: pyxis
  effect: failed
  cause: the benchmark's program is not there
  remedy: use an image that has it (`fabricbench inspect`), or say where it is under `paths`
  source: seen with coreutils and Slurm 22.05

- id: program-missing
  when: starting
  text: ["was unable to find the specified executable", "was unable to launch the specified application as it could not"]
  effect: failed
  cause: the benchmark's program is not there
  remedy: use an image that has it (`fabricbench inspect`), or say where it is under `paths`
  source: Open MPI's help files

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

- id: library-too-old
  text: ["symbol lookup error: "]
  unless: pmix_
  effect: failed
  cause: the library that was loaded is older than the one that the program was built against
  remedy: put the right library first on LD_LIBRARY_PATH, or build the program again; `ldd` shows which one is loaded
  source: NVIDIA/nccl#1784

- id: too-many-files
  text: ["Too many open files"]
  effect: error
  cause: a rank reached the limit on open files
  remedy: raise `ulimit -n` for slurmd and in the container
  source: NVIDIA/nccl#550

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
  effect: symptom
  cause: Slurm's time limit ended the run
  remedy: allow more time, or use fewer sizes and iterations
  source: seen with Slurm 22.05

- id: job-preempted
  when: running
  text: ["DUE TO PREEMPTION", "DUE TO JOB REQUEUE"]
  effect: symptom
  cause: Slurm took the nodes away during the run
  remedy: run it again, in a partition or QOS that is not preempted
  source: Slurm's messages

# The driver and the GPU

- id: gpu-memory-fault
  text: ["uncorrectable ECC error", "ECC_UNCORRECTABLE", "ECCUncorrectable", "uncorrectable double bit error"]
  unless: ["no uncorrectable", "No uncorrectable", " 0 uncorrectable"]
  effect: failed
  cause: "a GPU's memory is faulty: it had an error that ECC could not correct"
  remedy: drain that node, as with `scontrol update nodename=NODE state=drain reason=gpu`, and have it rebooted or replaced
  source: the CUDA runtime's error strings; NVIDIA's Xid catalogue

- id: nvlink-fault
  text: ["uncorrectable NVLink error", "NVLINK_UNCORRECTABLE", "P2P is disabled between NVLINK connected GPUs", "peer GPU memory over nvlink or a hardware error"]
  effect: error
  cause: an NVLink between GPUs is faulty, or the GPU at its other end is
  remedy: drain that node, as with `scontrol update nodename=NODE state=drain reason=gpu`, and have it rebooted or replaced
  source: NVIDIA/nccl#2329; pytorch/pytorch#58155

- id: gpu-memory-fault
  text: ["Contained ECC error", "Uncontained ECC error"]
  effect: error
  cause: "a GPU's memory is faulty: it had an error that ECC could not correct"
  remedy: drain that node, as with `scontrol update nodename=NODE state=drain reason=gpu`, and have it rebooted or replaced
  source: NVIDIA's Xid catalogue; a job may print these from dmesg long after

- id: gpu-lost
  text: ["fallen off the bus", "GPU is lost", "Unable to determine the device handle for GPU", "GPU requires reset"]
  effect: failed
  cause: "a GPU is faulty: the driver can no longer reach it"
  remedy: drain that node, as with `scontrol update nodename=NODE state=drain reason=gpu`, and have it rebooted or replaced
  source: NVIDIA's Xid catalogue; NVML's error strings

- id: gpu-lost
  text: ["nvmlDeviceGetHandleByIndex"]
  with: Unknown Error
  effect: error
  cause: "a GPU is faulty: the driver can no longer reach it"
  remedy: drain that node, as with `scontrol update nodename=NODE state=drain reason=gpu`, and have it rebooted or replaced
  source: NVML's error strings

- id: gpu-xid
  text: ["NVRM: Xid", "SXid (PCI"]
  unless: ["): 13,", "): 31,", "): 43,", "): 45,", "Non-fatal", "Nonfatal"]
  effect: error
  cause: the driver reported a fault of a GPU or of its links (an Xid)
  remedy: drain that node, as with `scontrol update nodename=NODE state=drain reason=gpu`, and have it rebooted or replaced
  source: NVIDIA's Xid catalogue; 13, 31, 43 and 45 are most often a program's doing

- id: driver-mismatch
  text: ["Driver/library version mismatch", "driver/library version mismatch"]
  effect: error
  cause: the NVIDIA driver's libraries are of another version than its loaded kernel module
  remedy: reboot the node after a driver upgrade, and keep driver libraries out of the image
  source: NVML's error strings

- id: driver-not-loaded
  text: ["nvml error: driver not loaded", "couldn't communicate with the NVIDIA driver", "Driver Not Loaded"]
  effect: error
  cause: the NVIDIA driver is not loaded on a node
  remedy: check `nvidia-smi` there; after a kernel upgrade, the driver must be installed again
  source: NVML's error strings

- id: driver-stub
  text: ["CUDA driver is a stub library", "Failed to find CUDA library"]
  effect: error
  cause: the process did not get the driver's libcuda.so
  remedy: take CUDA's `stubs` folder off LD_LIBRARY_PATH, and check the container's GPU hook
  source: the CUDA runtime's error strings; NVIDIA/nccl-tests#166

- id: stale-cuda-compat
  text: ["unsupported display driver / cuda driver combination", "forward compatibility was attempted on non supported HW"]
  effect: failed
  cause: the image's cuda-compat libraries are older than the host's driver
  remedy: purge the cuda-compat-* packages from the image
  source: "AWS samples #314 and #476"

- id: driver-too-old
  text: ["driver version is insufficient", "PTX was compiled with an unsupported toolchain", "API call is not supported in the installed CUDA driver"]
  effect: error
  cause: the host's NVIDIA driver is missing, or too old for this CUDA
  remedy: CUDA 12 needs driver 525 or newer and CUDA 13 needs 580; check that the container gets the GPUs
  source: CUDA's release notes

- id: no-gpu
  text: ["no CUDA-capable device is detected", "requested but only 0 were found"]
  effect: error
  cause: the process sees no GPU
  remedy: ask Slurm for GPUs, and check CUDA_VISIBLE_DEVICES and the container's GPU hook
  source: the CUDA runtime's error strings

- id: too-few-gpus
  text: ["invalid device ordinal", "Invalid number of GPUs: "]
  unless: Cuda failure
  effect: failed
  cause: a node has more ranks than visible GPUs
  remedy: keep the ranks on a node, times `-g`, within its GPUs; check CUDA_VISIBLE_DEVICES, and don't bind GPUs to tasks with --gpus-per-task
  source: "NVIDIA/nccl-tests#54, #165 and #323"

- id: duplicate-gpu
  text: ["Duplicate GPU detected", "Multiple Ranks are using the same GPU"]
  effect: error
  cause: two ranks took the same GPU, as when a node has more ranks than visible GPUs
  remedy: start one rank for each GPU, and let every rank see all the GPUs of its node
  source: NVIDIA/nccl#1241

- id: gpu-hidden
  text: ["nvmlDeviceGetHandleByPciBusId() failed: Not Found", "Cuda failure 'invalid device ordinal'", "Cuda failure 101 'invalid device ordinal'"]
  effect: error
  cause: a rank can't see a GPU that it needs, as when each task is confined to its own
  remedy: ask for GPUs with --gpus-per-node, and not with --gpus-per-task or --gpu-bind; start no more ranks than GPUs
  source: NVIDIA/nccl#1066

- id: gpu-busy
  text: ["busy or unavailable"]
  with: CUDA
  effect: error
  cause: another process holds the GPU in exclusive mode, or the GPU needs a reset
  remedy: end what `nvidia-smi` lists on that node; if it lists nothing, drain the node and reboot it
  source: the CUDA runtime's error strings

- id: too-many-peers
  text: ["peer mapping resources exhausted"]
  effect: error
  cause: a GPU can map the memory of at most eight peers over PCIe
  remedy: use at most eight GPUs in a process, or a process for each GPU
  source: "NVIDIA/nccl#51 and #241"

- id: no-peer-access
  text: ["peer access is not supported between these two devices", "failed to open CUDA IPC handle"]
  effect: error
  cause: two GPUs of a node can't map each other's memory
  remedy: let every rank see all the GPUs of its node; NCCL_P2P_DISABLE=1 avoids the mapping, and is slower
  source: the CUDA runtime's error strings

- id: fabric-manager
  text: ["system not yet initialized", "SYSTEM_NOT_READY"]
  effect: error
  cause: NVIDIA Fabric Manager is stuck or not running on a node
  remedy: restart nvidia-fabricmanager there, or replace the node
  source: AWS samples, expert-parallelism/RESULTS-p5.md

- id: imex
  text: ["is available but not working on this system", "is available but not supported on this system", "IMEX channel", "nvidia-caps-imex-channels"]
  with: ["MNNVL", "Check the IMEX"]
  effect: error
  cause: NVLink between nodes needs an IMEX channel, which is missing or not working
  remedy: run nvidia-imex on every node, and give the container /dev/nvidia-caps-imex-channels; NCCL_MNNVL_ENABLE=0 uses the network instead
  source: NCCL's src/mnnvl.cc

- id: nvls-failed
  text: ["Failed to bind NVLink SHARP", "transport/nvls.cc"]
  unless: ["out of memory"]
  effect: error
  cause: NVLS could not be set up, most often because Fabric Manager or an NVSwitch has failed on a node
  remedy: restart nvidia-fabricmanager there, with the GPUs reset, or reboot the node; NCCL_NVLS_ENABLE=0 avoids NVLS, and is slower
  source: NVIDIA/nccl#1562; NVIDIA/DCGM#304

- id: wrong-gpu-architecture
  text: ["no kernel image is available", "invalid device function"]
  effect: error
  cause: the image was compiled for another GPU
  remedy: build it with this cluster's `instance` in its profile
  source: the CUDA runtime's error strings

- id: wrong-gpu-architecture
  text: ["named symbol not found"]
  effect: error
  cause: NCCL or the benchmark was compiled for another GPU or another CUDA
  remedy: build both with this GPU's architecture and one CUDA; with fabricbench, set this cluster's `instance` in the profile
  source: NVIDIA/nccl#1528; NVIDIA/nccl-tests#208

- id: illegal-memory-access
  may_follow: true
  text: ["an illegal memory access was encountered"]
  effect: failed
  cause: a GPU kernel read or wrote memory that it must not
  remedy: check that the library is recent enough for this GPU and the test has enough ranks, then look for Xid errors in dmesg
  source: seen with nccl-tests 2.19 and NVSHMEM 3.5.19

- id: gpu-memory-exhausted
  text: ["cuMemCreate failed"]
  unless: ["status: 101 ", "status: 800 ", "status: 801 "]
  effect: error
  cause: NVSHMEM could not get GPU memory; JAX, for one, takes most of it in advance
  remedy: with JAX, set XLA_PYTHON_CLIENT_PREALLOCATE=false; otherwise use smaller sizes or lower NVSHMEM_SYMMETRIC_SIZE
  source: the README of NVIDIA's JAX cuFFTMp sample; deepseek-ai/DeepEP#157

- id: out-of-gpu-memory
  text: ["'out of memory'", "CUDA out of memory", "CUDA error: out of memory", "failed with out of memory", "CUDA_ERROR_OUT_OF_MEMORY"]
  effect: error
  cause: a GPU ran out of memory
  remedy: use smaller sizes, and check with `nvidia-smi` that no other process holds memory
  source: "NVIDIA/nccl#1235 and #1485"

- id: nvls-stale
  text: ["status: 401 cuMemMap failed", "team_internal_nvls.cpp"]
  with: "status: 401"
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
  text: ["aws-ofi-nccl initialization failed", "NET/OFI Initializing plugin failed", "Unable to find a protocol that worked", "NET/OFI Only EFA provider is supported", "NET/OFI Couldn't find any optimal provider", "NET/OFI No eligible providers were found"]
  effect: fallback
  cause: aws-ofi-nccl could not start, for want of EFA devices or because it doesn't suit this NCCL
  remedy: check /dev/infiniband in the container; `fabricbench render` says which versions go together
  source: AWS samples, 3.test_cases/pytorch/cosmos3/README.md

- id: no-net-plugin
  text: ["Failed to initialize any NET plugin", "WARN Error: network "]
  effect: error
  cause: no NET plugin could start, or not the one that NCCL_NET names
  remedy: check that aws-ofi-nccl is on LD_LIBRARY_PATH, that `fi_info -p efa` lists devices in the container, and that NCCL_NET is unset or right
  source: NCCL's src/net.cc and src/plugin/net.cc

- id: efa-without-gpudirect
  text: ["GDR disabled on GDR-supported instance type"]
  effect: error
  cause: EFA can't reach GPU memory directly, although this instance can
  remedy: check `fi_info -p efa -c FI_HMEM` in the container; use the EFA installer's libfabric, and a current EFA driver on the host
  source: aws-ofi-nccl's src/platform-aws.cpp; aws/aws-ofi-nccl#889

- id: efa-without-rdma
  text: ["EFA device has no rdma-read capability"]
  effect: failed
  cause: FI_EFA_USE_DEVICE_RDMA=1 is set, and this instance's EFA has no RDMA
  remedy: unset FI_EFA_USE_DEVICE_RDMA
  source: libfabric's EFA provider

- id: efa-fork
  text: ["libfabric EFA provider is operating in", "EFA provider to work safely when fork()"]
  effect: failed
  cause: the program called fork(), and libfabric's EFA provider aborted it
  remedy: set FI_EFA_FORK_SAFE=1, or RDMAV_FORK_SAFE=1 for an old libfabric; Linux 5.13 and later need neither
  source: jeffhammond/mukautuva#3

- id: efa-not-exposed
  text: ["Selected Provider is tcp", "Selected provider is tcp"]
  effect: fallback
  cause: libfabric found no EFA device
  remedy: attach EFA interfaces to the instance, and expose /dev/infiniband to the container
  source: aws/aws-ofi-nccl#803

- id: memory-registration
  text: ["Unable to register memory (type = 2) for device"]
  with: Cannot allocate memory
  effect: error
  cause: EFA had no room to register GPU memory
  remedy: check that memlock is unlimited (`ulimit -l`), and that no other process holds the GPU's memory; or use smaller sizes
  source: aws-ofi-nccl's message, in which type 2 is NCCL_PTR_CUDA

- id: memory-registration
  text: ["Unable to register memory (type = 2)"]
  unless: Cannot allocate memory
  effect: error
  cause: EFA could not register GPU memory, as with installers before 1.29.1 under NCCL 2.19 or newer
  remedy: upgrade the EFA installer, on the host too
  source: "AWS samples #203"

- id: memlock
  text: ["Failure to post internal receive buffers"]
  effect: error
  cause: the limit on locked memory is too low
  remedy: set memlock to unlimited for slurmd and in the container
  source: "AWS samples #647"

- id: host-memory-registration
  text: ["Unable to register memory (type = 1)", "cannot allocate memory for EFA's", "Unable to register MR: Cannot allocate memory", "Please set max locked memory"]
  effect: error
  cause: host memory could not be registered with the network device, most often because the limit on locked memory is too low
  remedy: set memlock to unlimited for slurmd and in the container (`ulimit -l` shows it); if it is, free host memory, or set FI_EFA_USE_HUGE_PAGE=0
  source: NVIDIA/nccl#563; aws/aws-ofi-nccl#141; openucx/ucx#8746

- id: host-memory-registration
  text: ["Cannot allocate memory"]
  with: ["ibv_reg_mr", "ibv_create_cq", "ibv_create_qp", "fi_mr_reg", "NET/OFI", "Unable to write to EQ"]
  effect: error
  cause: the network device could not lock the memory that it needs, most often because the limit on locked memory is too low
  remedy: set memlock to unlimited for slurmd and in the container (`ulimit -l` shows it); if it is, free host memory, or set FI_EFA_USE_HUGE_PAGE=0
  source: NVIDIA/nccl-tests#206; aws/aws-ofi-nccl#44; openucx/ucx#8229

- id: host-memory-registration
  text: ["Call to ibv_reg_mr failed", "Call to ibv_create_cq failed", "Call to ibv_create_qp failed"]
  unless: with error
  effect: error
  cause: the network device could not lock the memory that it needs, most often because the limit on locked memory is too low
  remedy: set memlock to unlimited for slurmd and in the container (`ulimit -l` shows it); if it is, free host memory, or set FI_EFA_USE_HUGE_PAGE=0
  source: NVIDIA/nccl#380

- id: dmabuf
  text: ["ibv_reg_dmabuf_mr failed"]
  effect: error
  cause: the network driver can't register GPU memory through DMA-BUF
  remedy: upgrade the driver and NCCL, or set NCCL_DMABUF_ENABLE=0
  source: NVIDIA/nccl#778

- id: security-group
  may_follow: true
  text: ["Unreachable remote", "never received a response"]
  effect: error
  cause: "EFA packets never reached a peer: the security group does not allow all traffic to itself, or the nodes are in different subnets"
  remedy: let the security group allow all traffic from and to itself, inbound and outbound (0.0.0.0/0 does not cover EFA), and keep the nodes in one subnet
  source: "libfabric's prov/efa/src/efa_errno.h; AWS samples #546"

- id: peer-lost
  may_follow: true
  text: ["Unresponsive remote", "Unresponsive receiver (connection previously established"]
  effect: error
  cause: "an EFA peer stopped answering: its process died, or its node or device failed"
  remedy: check that node's dmesg and health, and run again without it
  source: libfabric's prov/efa/src/efa_errno.h

- id: unresponsive-receiver
  may_follow: true
  text: ["Unresponsive receiver", "unresponsive receiver"]
  effect: error
  cause: EFA packets don't reach a peer, most often because of the security group
  remedy: let the security group allow all traffic from and to itself, inbound and outbound (0.0.0.0/0 does not cover EFA), and keep the nodes in one subnet
  source: "ofiwg/libfabric#8889; AWS samples #546"

- id: peer-died
  may_follow: true
  text: ["Invalid receiver queue pair number", "Bad queue pair (QP) number", "Connection was reset by remote peer", "Receiver connection aborted"]
  effect: error
  cause: a peer process died, most often killed for lack of memory
  remedy: look at that node's dmesg
  source: "AWS samples #312; libfabric's prov/efa/src/efa_errno.h"

- id: efa-completion
  may_follow: true
  text: ["Operation with NULL context completed with error"]
  with: NET/OFI
  effect: error
  cause: a transfer over libfabric ended with an error; if none ever succeeded, the security group is the likely cause
  remedy: let the security group allow all traffic from and to itself, inbound and outbound (0.0.0.0/0 does not cover EFA), and keep the nodes in one subnet
  source: NVIDIA/nccl#1597

- id: efa-completion
  text: ["completed with error"]
  with: NET/OFI
  effect: error
  quote: rest
  cause: a transfer over libfabric ended with an error
  remedy: if no transfer ever succeeded, let the security group allow all traffic from and to itself, inbound and outbound (0.0.0.0/0 does not cover EFA), and keep the nodes in one subnet; otherwise check that the peer is alive
  source: "aws/aws-ofi-nccl#161 and #346"

# NCCL

- id: no-interface
  text: ["no socket interface found", "no interface found", "No usable listening interface found"]
  with: ["Bootstrap", "NCCL", "NET/"]
  effect: error
  cause: NCCL found no network interface for its start-up
  remedy: unset NCCL_SOCKET_IFNAME, or name an interface that every node has
  source: "NVIDIA/nccl#1837 and #210"

- id: bootstrap-address
  text: ["is neither AF_INET"]
  effect: error
  cause: NCCL got an invalid address at start-up, as when NCCL_SOCKET_IFNAME names no interface of a node, or the ranks have different versions of NCCL
  remedy: unset NCCL_SOCKET_IFNAME, or name an interface that every node has; use one build of NCCL and MPI on all nodes
  source: NVIDIA/nccl#1837

- id: peer-unreachable
  may_follow: true
  text: ["No route to host", "Network is unreachable", "Connection timed out", "Software caused connection abort"]
  with: ["socketStartConnect", "socketPollConnect", "socketConnect", "onnect to ", "Call to connect"]
  unless: ["ssh:", "UCX", "retrying"]
  effect: error
  cause: "NCCL's TCP connection to another node failed: it chose a wrong interface, or a firewall is in the way"
  remedy: set NCCL_SOCKET_IFNAME to an interface that joins all the nodes, such as `^lo,docker,veth`, and let the firewall or security group pass TCP between them
  source: "NVIDIA/nccl-tests#15 and #162"

- id: peer-refused
  may_follow: true
  text: ["Connection refused", "Connect: exceeded retries", "Connect: exceeded timeouts"]
  with: ["NCCL WARN", "socketStartConnect", "socketPollConnect"]
  unless: retrying
  effect: error
  cause: "nothing answered NCCL's TCP connection: the peer had died, or NCCL chose a wrong interface"
  remedy: set NCCL_SOCKET_IFNAME to an interface that joins all the nodes, such as `^lo,docker,veth`, and let the firewall or security group pass TCP between them
  source: NCCL's src/misc/socket.cc

- id: mixed-networks
  text: ["socketFinalizeAccept: wrong type"]
  effect: error
  cause: the ranks chose different networks, as when one node fell back to sockets
  remedy: make the same network devices and plugin available on every node
  source: NVIDIA/nccl-tests#188

- id: mixed-versions
  text: ["Mismatched NCCL version detected"]
  effect: error
  cause: the ranks loaded different versions of NCCL
  remedy: use one image, or one LD_LIBRARY_PATH, on every node
  source: NCCL's src/init.cc

- id: ranks-disagree
  text: ["essage truncated", "collective mismatch"]
  with: ["NCCL WARN", "NET/", "bytes instead of"]
  effect: error
  cause: "the ranks disagree on a message's size: their NCCL versions, variables or arguments differ"
  remedy: give every rank the same NCCL, the same NCCL_ variables and the same arguments; mpirun passes a variable on only with -x
  source: "NVIDIA/nccl#605, #626 and #1328"

- id: no-algorithm
  text: ["o algorithm/protocol available", "Unrecognized element token"]
  effect: error
  cause: NCCL_ALGO or NCCL_PROTO leaves NCCL no way to run this collective
  remedy: unset them, or choose what this collective has; Tree, for one, is only for all-reduce
  source: NCCL's src/enqueue.cc and src/graph/tuning.cc

- id: topology
  may_follow: true
  text: ["Could not find real path of", "WARN Attribute ", "too many XML nodes", "Could not find NET with id", "Could not find a path for pattern", "XML Parse", "XML Import"]
  with: WARN
  effect: error
  cause: NCCL could not work out the node's PCI topology
  remedy: mount the host's /sys in the container, unset a NCCL_TOPO_FILE that is for another machine, and use a current NCCL
  source: "NVIDIA/nccl#326 and #573; aws/aws-ofi-nccl#785"

- id: ib-unreachable
  text: ["ibv_modify_qp failed", "Unable to create ah"]
  effect: error
  cause: two InfiniBand or RoCE devices could not be connected, as they can't reach each other or their settings don't fit
  remedy: choose connected devices with NCCL_IB_HCA or NVSHMEM_HCA_LIST, and on RoCE the right GID index; where rails are not joined, set NCCL_CROSS_NIC=0
  source: "NVIDIA/nccl#2013 and #799; NVIDIA/nvshmem#33"

- id: ib-retries
  may_follow: true
  text: ["with error 12,", "with status=12 ", "IBV_WC_RETRY_EXC_ERR"]
  with: ompletion
  effect: error
  cause: "InfiniBand or RoCE packets got no answer: the devices can't reach each other, a link failed, or the peer died"
  remedy: test the link with ib_write_bw; on RoCE, check NCCL_IB_GID_INDEX; if it comes only under load, raise NCCL_IB_TIMEOUT
  source: "NVIDIA/nccl#426 and #1664"

- id: ib-protection
  text: ["with error 4,", "with status=4 ", "IBV_WC_LOC_PROT_ERR"]
  with: ompletion
  effect: error
  cause: the network device could not reach GPU memory, most often because PCIe's ACS is on
  remedy: turn ACS off; NCCL_NET_GDR_LEVEL=0 confirms the cause, and is slower
  source: NVIDIA/nccl#928

# GIN, and nccl-tests' device API

# aws-ofi-nccl warns of these in any run, also in one that has no use for GIN.
- id: gin-gdrcopy
  text: ["GIN requires GDRCopy 2.5+", "NET/OFI Failed to initialize GDRCopy"]
  effect: suspect
  cause: aws-ofi-nccl can't offer GIN, as GDRCopy is missing or older than 2.5
  remedy: GIN needs GDRCopy 2.5 in the image and gdrdrv 2.5 on the host, with /dev/gdrdrv in the container
  source: aws/aws-ofi-nccl, src/rdma/gin/nccl_ofi_gin_api.cpp

- id: gin-protocol
  text: ["GIN only supports RDMA transport protocol"]
  effect: suspect
  cause: aws-ofi-nccl can't offer GIN, as it is not using its RDMA protocol
  remedy: use an instance type whose EFA has RDMA writes, and leave OFI_NCCL_PROTOCOL unset
  source: aws/aws-ofi-nccl, src/rdma/gin/nccl_ofi_gin_api.cpp

- id: gin-unavailable
  text: ["This test requires GIN support", "NCCL WARN GIN not supported.", "NCCL WARN GIN is disabled."]
  effect: failed
  cause: the benchmark needs GIN, and NCCL has no back end for it, or not the one that NCCL_GIN_TYPE names
  remedy: on EFA, GIN needs aws-ofi-nccl 1.21, NCCL 2.31.2, GDRCopy 2.5 and /dev/gdrdrv; `fabricbench doctor SWEEP --cluster` checks the nodes
  source: NVIDIA/nccl-tests, src/alltoall.cu; NVIDIA/nccl, src/gin/gin_host.cc

- id: gin-type-unknown
  text: ["Cannot get backend version for invalid GIN type", "Cannot get backend version for unsupported GIN type", "Invalid GIN type requested"]
  effect: error
  cause: this NCCL doesn't know the back end of GIN that was chosen
  remedy: EFA-GDA needs NCCL 2.31.2 or newer; or set NCCL_GIN_TYPE to 2 for the proxy
  source: NVIDIA/nccl, src/gin/gin_host.cc

- id: gin-signals
  text: ["GIN strong signals are required", "GIN VA signals are required"]
  effect: error
  cause: a kernel asked for a kind of signal that GIN's back end lacks, as EFA-GDA does
  remedy: set NCCL_SYM_GIN_KERNELS_ENABLE=0 and use the newest release of the benchmark, or set NCCL_GIN_TYPE to 2 for the proxy
  source: NVIDIA/nccl, src/gin/gin_host.cc; aws/aws-ofi-nccl, doc/gin-getting-started.md

- id: efa-gda-context
  text: ["gin GDAKI: createContext failed"]
  effect: error
  quote: rest
  cause: aws-ofi-nccl could not set up EFA-GDA
  remedy: "`fabricbench doctor SWEEP --cluster` checks the EFA driver and PeerMappingOverride; with nccl-tests, try `ctas: 2`"
  source: aws/aws-ofi-nccl, src/rdma/gin/nccl_ofi_gin_gdaki.cpp and doc/gin-getting-started.md

- id: gin-setup
  text: ["GIN: DevComm setup failed on all available backends"]
  effect: failed
  may_follow: true
  cause: none of GIN's back ends could give the benchmark what it asked for
  remedy: with EFA-GDA, set NCCL_SYM_GIN_KERNELS_ENABLE=0; `fabricbench doctor SWEEP --cluster` checks the nodes
  source: NVIDIA/nccl, src/gin/gin_host.cc

- id: device-kernel-needs-nvlink
  text: ["requires CUDA P2P connectivity across all ranks", "This test requires multimem support"]
  effect: failed
  cause: this device implementation needs direct access to every GPU, or NVLS, and the ranks lack that
  remedy: run it within one node that has NVLink, or choose another `device_implementation`
  source: NVIDIA/nccl-tests, src/all_reduce.cu and src/alltoall.cu

- id: device-options
  when: starting
  text: ["device implementation (-D > 0) requires", "Option -D (device implementation) requires", "Option -V (device CTA count) requires"]
  effect: failed
  cause: nccl-tests refused its options for the device API
  remedy: -D needs -R 2 and NCCL 2.28 or newer
  source: NVIDIA/nccl-tests, src/common.cu

- id: replaced-ctas
  when: starting
  text: ["device_cta_count (-V) must be positive"]
  effect: invalid
  cause: nccl-tests didn't take the number of CTAs that was asked for, and ran with 16
  remedy: give -V a number from 1 to 128
  source: NVIDIA/nccl-tests, src/common.cu

# NVSHMEM

- id: wrong-ranks-for-pair
  text: ["This test requires exactly two processes"]
  effect: failed
  cause: this test needs exactly two ranks, and got another number or a bootstrap that doesn't match the launcher
  remedy: start two ranks; for NVSHMEM under `srun --mpi=pmix`, set NVSHMEM_BOOTSTRAP_PMI=PMIX, and under mpirun NVSHMEMTEST_USE_MPI_LAUNCHER=1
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

- id: ibgda-on-efa
  text: ["is not enumerated as an mlx5 device"]
  with: ["rdmap", "efa_"]
  effect: error
  cause: NVSHMEM was asked for IBGDA or another of Mellanox's transports, which EFA does not have
  remedy: "use the libfabric transport: set NVSHMEM_REMOTE_TRANSPORT=libfabric and NVSHMEM_LIBFABRIC_PROVIDER=efa, and unset NVSHMEM_IB_ENABLE_IBGDA"
  source: KeitaW/deepep-dose-not-work-over-efa, slurm-210.out

- id: ibgda-failed
  text: ["init failed for transport: IBGDA", "cannot allocate buffer on the specified memory type"]
  effect: suspect
  cause: NVSHMEM's IBGDA transport could not start; it needs Mellanox devices, and does not exist on EFA
  remedy: on EFA, unset NVSHMEM_IB_ENABLE_IBGDA, and set NVSHMEM_REMOTE_TRANSPORT=libfabric and NVSHMEM_LIBFABRIC_PROVIDER=efa; on InfiniBand, load nvidia_peermem
  source: deepseek-ai/DeepEP#55; NVIDIA/nvshmem#51

- id: no-remote-transport
  may_follow: true
  text: ["building transport map failed", "is not accessible, exiting", "Unable to initialize any transports"]
  effect: failed
  cause: NVSHMEM has no transport that reaches the other PEs
  remedy: on EFA, set NVSHMEM_REMOTE_TRANSPORT=libfabric and NVSHMEM_LIBFABRIC_PROVIDER=efa
  source: deepseek-ai/DeepEP#223

- id: ibgda-failed
  text: ["nvidia_peermem detected. Skipping"]
  with: ibgda.c
  effect: suspect
  cause: NVSHMEM's IBGDA transport could not start; it needs Mellanox devices, and does not exist on EFA
  remedy: on EFA, unset NVSHMEM_IB_ENABLE_IBGDA, and set NVSHMEM_REMOTE_TRANSPORT=libfabric and NVSHMEM_LIBFABRIC_PROVIDER=efa; on InfiniBand, load nvidia_peermem
  source: deepseek-ai/DeepEP#55

- id: peermem-missing
  text: ["nvidia_peermem detected. Skipping transport"]
  effect: suspect
  cause: NVSHMEM tried InfiniBand, and found no nvidia_peermem module
  remedy: on EFA, set NVSHMEM_REMOTE_TRANSPORT=libfabric and NVSHMEM_LIBFABRIC_PROVIDER=efa; on InfiniBand, load that module
  source: deepseek-ai/DeepEP#55

- id: libfabric-retries
  text: ["Max amount of libfabric retries reached"]
  effect: error
  cause: NVSHMEM's proxy gave up on an EFA queue that stayed full
  remedy: DeepEP's low-latency test does this at 128 ranks, on any nodes; use fewer ranks or tokens, or a newer NVSHMEM
  source: AWS samples, micro-benchmarks/expert-parallelism

- id: gdrcopy-missing
  text: ["GDRCopy support not enabled"]
  effect: suspect
  cause: NVSHMEM needs GDRCopy on EFA, and /dev/gdrdrv is not there
  remedy: load the gdrdrv module on the host, and mount /dev/gdrdrv into the container
  source: AWS samples, expert-parallelism/ep-backend-comparison

- id: nvshmem-device-code
  text: ["Unable to access device state"]
  effect: error
  cause: NVSHMEM could not load its device code, which may have been built for another GPU or a newer driver
  remedy: build NVSHMEM for this GPU, with `instance` in the profile, and with a CUDA that the driver supports
  source: "ByteDance-Seed/Triton-distributed#19 and #123"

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
  unless: ["psync"]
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

- id: workload-timed-out
  text: [": timed out after "]
  with: "fabricbench-workload: error: "
  effect: failed
  quote: rest
  cause: a rank gave up waiting for another
  remedy: "`fabricbench nodes` finds a node that is slow or cut off; the option `timeout` under `args` allows a longer wait"
  source: src/workload/watchdog.rs and src/workload/moe

- id: workload-blew-up
  text: ["fabricbench-workload: error: the solution blew up: "]
  effect: failed
  quote: rest
  cause: the solution blew up
  remedy: change the options under `args` as it says; if they work with another stack, suspect this stack of corrupting data
  source: src/workload/gray_scott and src/workload/rayleigh_benard

- id: workload-refused
  when: starting
  text: ["fabricbench-workload: error: "]
  effect: failed
  quote: rest
  cause: the workload refused to run
  remedy: change the sweep or the command as it says
  source: src/workload/main.rs

# What ranks print after another error

- id: peer-closed
  text: ["Connection closed by remote peer", "Connection reset by peer", "Connection closed by peer", "remote process exited or there was a network error", "failed : Broken pipe", "vendor err 249", "WR_FLUSH_ERR"]
  unless: Test NCCL failure
  effect: aftermath
  cause: a rank lost its connection to a peer, which had most likely failed first
  remedy: gather the output of every node, as the first error is the peer's; if it printed none, check its dmesg for the OOM killer
  source: "NVIDIA/nccl#1232 and #1235"

- id: nccl-gave-up
  text: ["Failed to execute operation", "Error encountered progressing operation", "Socket recv failed while polling", "[Service thread] ", "[Proxy Service", "Finalizing already finalized plugin", "Unable to free request"]
  unless: Test NCCL failure
  effect: aftermath
  cause: NCCL gave up after an error that this log does not show
  remedy: gather the output of every node, as the first error is another rank's
  source: NVIDIA/nccl#1485; NVIDIA/nccl-tests#166

- id: nvshmem-error
  text: ["nvshmem initialization failed", "nvshmem detect topo failed", "nvshmem setup connections failed", "mutex destroy failed", "aborting due to error in nvshmem"]
  effect: aftermath
  cause: NVSHMEM could not start
  remedy: search NVSHMEM's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  remedy_without_debug: run it with NVSHMEM_DEBUG=INFO, so that NVSHMEM says why
  source: NVIDIA/nvshmem#33; deepseek-ai/DeepEP#55

- id: watchdog
  text: ["Watchdog caught collective operation timeout"]
  effect: symptom
  cause: a collective hung until PyTorch's watchdog ended it
  remedy: "`fabricbench nodes` finds a node that is slow or cut off"
  source: PyTorch's ProcessGroupNCCL.cpp

# Errors whose cause is not known here, in their own words

- id: container-error
  when: starting
  text: ["nvidia-container-cli: "]
  with: " error: "
  effect: failed
  quote: rest
  cause: the container could not be given its GPUs
  remedy: check `nvidia-smi` and `nvidia-container-cli info` on that node, and upgrade libnvidia-container-tools
  source: "NVIDIA/pyxis#122 and #166"

- id: container-error
  when: starting
  text: ["pyxis:  "]
  with: ["[ERROR]", "fail", "Fail", "annot ", "denied", "not found", "No such", "not permitted", "curl: ", "FATAL"]
  unless: ["[INFO]", "[WARN]"]
  effect: failed
  quote: rest
  cause: enroot could not start the container
  remedy: try the image with `enroot start` on that node; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: "NVIDIA/pyxis#8 and #177"

- id: container-error
  text: ["error: pyxis: "]
  unless: "pyxis:  "
  effect: error
  quote: rest
  cause: pyxis reported an error
  remedy: search pyxis's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: NVIDIA/pyxis#42

- id: container-error
  when: starting
  text: ["enroot-nsenter: ", "enroot-mount: ", "enroot-switchroot: ", "enroot-unshare: ", "FATAL:   "]
  effect: failed
  quote: rest
  cause: the container did not start
  remedy: check that every node has the image and each mount; `fabricbench doctor SWEEP --cluster` tries them
  source: NVIDIA/enroot#247; seen with apptainer 1.4

- id: assertion
  text: ["Assertion `", "Assertion '", "Assertion failed", "assertion failed", "Fatal: "]
  with: [".c:", ".cc:", ".cpp:", ".cu:", ".h:", ".cuh:", ".inl:", ".hpp:"]
  effect: failed
  quote: line
  cause: an assertion failed
  remedy: "this is a defect of that library or program: try another release, and report it to its makers"
  source: openucx/ucx#8639; glibc

- id: exception
  text: ["what():"]
  effect: failed
  quote: rest
  cause: the program ended with a C++ exception
  remedy: search the program's issues for this message
  source: libstdc++

- id: panic
  text: ["' panicked at ", ") panicked at "]
  with: "thread "
  effect: failed
  quote: rest
  cause: the program panicked
  remedy: "this is a defect of the program: report it to its makers"
  source: Rust's standard library

- id: nccl-test-failure
  text: ["Test CUDA failure"]
  effect: failed
  quote: rest
  cause: a CUDA call in nccl-tests failed
  remedy: check `nvidia-smi` and dmesg on that node, and try other nodes
  source: NVIDIA/nccl-tests, src/common.h

- id: cuda-call-failed
  text: ["] cuda failed with "]
  effect: failed
  quote: rest
  cause: a CUDA call in the perftest failed
  remedy: check `nvidia-smi` and dmesg on that node, and try other nodes
  source: NVSHMEM's perftest/common/utils.h

- id: nccl-warning
  text: ["NCCL WARN"]
  with: ["alling back", "gnoring", "eprecated", "performance", "will continue", "ontinuing", "retrying", "Could not enable P2P", "Got async event", "Got non-fatal async event"]
  effect: clue
  quote: rest
  cause: NCCL warned
  remedy: search NCCL's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: NCCL's src/debug.cc

- id: plugin-error
  text: ["NCCL WARN NET/OFI"]
  effect: error
  quote: rest
  cause: aws-ofi-nccl reported an error
  remedy: search aws-ofi-nccl's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: "aws/aws-ofi-nccl#24 and #801"

- id: nccl-error
  text: ["NCCL WARN", "Last error:"]
  effect: error
  quote: rest
  cause: NCCL reported an error
  remedy: search NCCL's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: NCCL's src/debug.cc; NVIDIA/nccl#1241

- id: plugin-error
  text: [": NET/OFI"]
  with: "WARN: "
  effect: error
  quote: rest
  cause: aws-ofi-nccl reported an error
  remedy: search aws-ofi-nccl's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: aws/aws-ofi-nccl#22; the plugin's own tests

- id: nccl-error
  text: [" WARN "]
  with: [".h:", ".cu:"]
  unless: ["NVSHMEM", "UCX"]
  effect: error
  quote: rest
  cause: NCCL reported an error
  remedy: search NCCL's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: NVIDIA/nccl#210; NCCL 2.2 and earlier

- id: libfabric-error
  text: ["<warn>"]
  with: [":cq:", ":eq:"]
  effect: error
  quote: rest
  cause: libfabric reported an error
  remedy: search libfabric's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: "aws/aws-ofi-nccl#141 and #346"

- id: libfabric-warning
  text: ["<warn>"]
  with: ["rror", "ail", "nable", "annot", "nvalid"]
  effect: suspect
  quote: rest
  cause: libfabric warned
  remedy: search libfabric's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: aws/aws-ofi-nccl#801

- id: libfabric-error
  text: ["Libfabric EFA provider has encountered an internal error", "Unable to write to EQ"]
  effect: error
  quote: line
  cause: libfabric reported an error
  remedy: search libfabric's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: aws/aws-ofi-nccl#141

- id: nvshmem-error
  text: ["non-zero status: ", "error status: ", "NULL value ", "NVSHMEM ERROR"]
  with: [".cpp:", ".cu:", ".c:", ".h:"]
  effect: error
  quote: rest
  cause: NVSHMEM reported an error
  remedy: search NVSHMEM's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: seen with NVSHMEM 3.3 to 3.8

- id: nvshmem-warning
  text: ["WARN: ", "NVSHMEM WARN"]
  with: ["init failed for", "Unable to", "nvshmem"]
  unless: ["Skipping NVLINK SHARP", "performance may be", "multiple PEs per GPU"]
  effect: clue
  quote: rest
  cause: NVSHMEM warned
  remedy: search NVSHMEM's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: deepseek-ai/DeepEP#55

- id: ucx-error
  text: ["UCX  ERROR", "UCX ERROR", "UCX  FATAL"]
  effect: error
  quote: rest
  cause: UCX reported an error
  remedy: check that `ucx_info -d` lists the devices and transports that UCX_NET_DEVICES and UCX_TLS name
  source: openucx/ucx#8229

- id: mpi-error
  text: ["PMIX ERROR", "PMIX_ERROR", "ORTE_ERROR_LOG", "OPAL ERROR", "PRTE ERROR"]
  effect: clue
  quote: line
  cause: MPI reported an error
  remedy: "`srun --mpi=list` shows the choices; use the one that the image's MPI was built for, most often pmix, and set it as `mpi` under `cluster`"
  source: Open MPI's and PMIx's messages

# Signs of failure that say little of the cause

- id: nccl-test-failure
  text: ["Test NCCL failure", ": Test failure ", "Test timeout"]
  effect: symptom
  cause: a call in nccl-tests failed
  remedy: NCCL gave no reason here, so gather the output of every node; `fabricbench nodes` finds a faulty one
  remedy_without_debug: run it with NCCL_DEBUG=WARN, so that NCCL says why
  source: NVIDIA/nccl-tests, src/common.h

- id: nccl-call-failed
  text: ["NCCL error in: ", "NCCL failure ", "ncclSystemError: ", "ncclInternalError: ", "ncclInvalidUsage: ", "ncclUnhandledCudaError: ", "ncclRemoteError: "]
  effect: symptom
  cause: a call to NCCL failed
  remedy: NCCL gave no reason here, so gather the output of every node; `fabricbench nodes` finds a faulty one
  remedy_without_debug: run it with NCCL_DEBUG=WARN, so that NCCL says why
  source: "NVIDIA/nccl#207 and #1241"

- id: exception
  text: ["RuntimeError: ", "ValueError: ", "ImportError: ", "ModuleNotFoundError: ", "AssertionError", "OSError: ", "TypeError: ", "FileNotFoundError: "]
  unless: ["except ", "raise "]
  effect: error
  quote: line
  cause: the program raised an exception
  remedy: search the program's issues for this message
  source: Python's built-in exceptions

- id: crashed
  may_follow: true
  text: ["Segmentation fault", "*** Process received signal ***", "exited on signal", "double free or corruption", "Bus error", "(core dumped)", "Caught signal ", "Illegal instruction"]
  unless: ["signal 9 ", "signal 15 "]
  effect: symptom
  cause: a rank crashed
  remedy: check that MPI, NCCL and the benchmark were built for each other; `fabricbench bisect` finds a release that is at fault
  remedy_without_debug: run it with NCCL_DEBUG=INFO or NVSHMEM_DEBUG=INFO, which show how far it gets
  source: seen with Open MPI 4.1

- id: aborted
  text: ["terminate called ", "Your job will now abort"]
  effect: symptom
  quote: line
  cause: a rank aborted
  remedy: search the program's issues for this message
  source: libstdc++; libfabric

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
  text: [": Exited with exit code ", "Primary job  terminated normally", "a non-zero exit code", "exited with non-zero status", "exited on signal 9 ", "exited on signal 15 ", "MPI_ABORT was invoked", "Traceback (most recent call last)"]
  effect: symptom
  cause: a rank ended with an error
  remedy: keep the standard error of every rank; if none says why, check the node's dmesg for the OOM killer
  source: seen with Open MPI 4.1 and Slurm

- id: rank-killed
  launcher_echo: true
  text: [": Killed", ": Terminated", ": Aborted"]
  with: "srun: error: "
  effect: aftermath
  cause: a signal ended a rank
  remedy: check the node's dmesg for the OOM killer, and `sacct` for a cancelled job
  source: seen with Slurm 22.05

# Any other error

- id: slurm-error
  text: ["slurmstepd: error: ", "srun: error: ", "sbatch: error: "]
  unless: ["pyxis", "spank", "couldn't chdir", "TMPDIR", "*** "]
  effect: suspect
  quote: rest
  cause: Slurm reported an error
  remedy: check that node with `sinfo -R`; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: NVIDIA/pyxis#107

- id: mpi-error
  text: ["Open MPI's help: "]
  with: ["unable", "Unable", "fail", "error", "could not", "cannot", "not found", "abort", "not able"]
  unless: WARNING
  effect: suspect
  quote: rest
  cause: Open MPI reported an error
  remedy: search Open MPI's issues for this message; `fabricbench doctor SWEEP --cluster` checks the usual causes
  source: Open MPI's help files

- id: other-error
  text: ["Error:", "error: ", "ERROR", "FATAL", "fatal: ", "Exception: ", "command not found", "Permission denied", "No such file or directory"]
  unless: ["spank", "pyxis:  ", "MPI_ERRORS_ARE_FATAL"]
  effect: clue
  quote: line
  cause: it printed an error
  remedy: search the program's issues for this message
  source: common usage
