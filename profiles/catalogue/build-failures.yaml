# Remedies for failed builds, by a string in the failing step's output. The first match wins.

- text: no space left on device
  remedy: the disk that holds the engine's data is full; free it with `docker system prune` or `podman system prune`, or move the engine's data
  source: Docker Engine

- text: computed checksum did NOT match
  remedy: the download is not the file that was pinned; check the mirror, and only if the change is expected, update `sha256` or run `fabricbench lock --update`
  source: coreutils

- text: has changed since its first build
  remedy: check the mirror, and run `fabricbench lock` once it serves the first file again; only if the change is expected, run `fabricbench lock --update`
  source: templates/image/shared/download.tera

- text: "fabricbench: the patch"
  remedy: rebase the patch on this version, or remove it if the version has the change already; its paths need the a/ and b/ prefixes that `git diff` writes
  source: templates/image/source.sh

- text: "fabricbench: unknown flag"
  remedy: check the flag's spelling, and that this version of the component has it
  source: templates/image/source.sh

- text: "fabricbench: wrong version"
  remedy: the image doesn't hold what the profile pins; correct the pin, or its `url` or the base image
  source: templates/image/verify.sh

- text: "fabricbench: unresolved"
  remedy: add the package that has this library under `packages`, or choose versions that were built for each other
  source: templates/image/verify.sh

- text: "returned error: 404"
  remedy: there is no such release at that address; check the version, or give the pin a `url`
  source: curl

- text: No matching distribution found
  remedy: NVIDIA has no such wheel for this CUDA and CPU, or the index can't be reached; check the version and the network
  source: pip

- text: ibverbs-providers (>= 59
  remedy: the installer took the base for an NGC image; 1.48 needs --disable-build-ngc, so check that `efa` names the installer's real version
  source: awslabs/awsome-distributed-ai#1153

- text: "unknown package found: DEBS/"
  remedy: installer 1.40.0 fails with its debug packages; use 1.41.0 or newer
  source: aws/aws-ofi-nccl#872

- text: Unsupported gpu architecture
  remedy: this CUDA can't compile for the instance's GPU; use a newer `cuda`
  source: sonots/cumo#156

- text: Building NCCL requires a Python 3
  remedy: the base image's python3 is broken or hidden; use another base
  source: NVIDIA/nccl, src/device/Makefile

- text: perftest/common/opt/
  remedy: NVSHMEM 3.4.5 mangles MPI's include folders; use 3.5 or newer, or take it from `binary`
  source: NVIDIA/nvshmem#12

- text: "mpi.h: No such file"
  remedy: MPI's headers are not where expected; check that the EFA installer supports this base image
  source: NVIDIA/nccl-tests#32

- text: "cuda/std/tuple: No such file"
  remedy: CUDA 13 moved these headers to include/cccl; check that `cuda` names the base image's real version
  source: NVIDIA/nvshmem#69

- text: "cargo: command not found"
  remedy: the base image has no Rust on its PATH; pin `rust` to a version so that it is downloaded
  source: bash

- text: "cc: command not found"
  remedy: &compilers "a fragment that compiles needs `compilers: true` in its profile; nvcc also needs a `base` that has it"
  source: bash

- text: "g++: command not found"
  remedy: *compilers
  source: bash

- text: "make: command not found"
  remedy: *compilers
  source: bash

- text: Killed signal terminated program
  remedy: the compiler ran out of memory; build with fewer `--jobs`
  source: GCC

- text: exec format error
  remedy: the image is for another CPU than this host's; build it on a host of that kind
  source: Docker Engine

- text: server gave HTTP response to HTTPS client
  remedy: the registry has no TLS; list it among the engine's insecure registries
  source: Docker Engine and podman

- text: did not resolve to an alias
  remedy: podman doesn't assume a registry; write the whole name under `base`, as in docker.io/library/ubuntu:22.04
  source: podman

- text: "creating build container: "
  remedy: the base image could not be pulled; check its name and the network
  source: Buildah

- text: error setting rlimit
  remedy: podman asks for higher limits than this host allows; set `default_ulimits` in containers.conf
  source: runc

- text: failed to resolve source metadata
  remedy: the base image could not be pulled; check its name and the network
  source: BuildKit

- text: failed to create LLB definition
  remedy: the base image could not be pulled; check its name and the network
  source: BuildKit

- text: Could not resolve
  remedy: the build has no network; try `--network host`, or set `mirror`
  source: curl and apt

- text: Temporary failure resolving
  remedy: the build has no network; try `--network host`, or set `mirror`
  source: apt

- text: Unable to locate package
  remedy: check the names under `packages`
  source: apt
