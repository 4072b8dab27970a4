# efa-2025-08: rendered by fabricbench. Change the profile, not this file.
#
#   For            p5.48xlarge (sm_90, x86_64)
#   CUDA           12.8.1     base
#   GDRCopy        2.5.1      source; no checksum until `fabricbench lock`
#   EFA installer  1.43.2     binary; no checksum until `fabricbench lock`
#   NCCL           2.27.7-1   source; no checksum until `fabricbench lock`
#   aws-ofi-nccl   1.16.3     source; no checksum until `fabricbench lock`
#   nccl-tests     2.16.9     source; no checksum until `fabricbench lock`
#   NVSHMEM        3.3.9      source
#   cuFFTMp        11.4.0.6   binary
#   Rust           1.95.0     binary
#
# Build it in the folder that `fabricbench render -o DIR` writes, or in fabricbench's source tree:
#   DOCKER_BUILDKIT=1 docker build -t fabricbench:efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9-nvshmem3.3.9-cufftmp11.4.0.6-cuda12.8.1-gdr2.5.1-sm90-66c04085 .
#
# apt's packages follow the distribution, and the paths in ENV are meant literally.
# hadolint global ignore=DL3008,SC2016

FROM nvcr.io/nvidia/cuda:12.8.1-devel-ubuntu22.04 AS system
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
# A base image's own NCCL, RDMA and MPI would shadow ours, and cuda-compat the host's driver.
RUN { dpkg-query -W -f '${db:Status-Abbrev} ${Package}\n' libnccl2 libnccl-dev 'cuda-compat-*' \
      ibverbs-utils libibverbs-dev libibverbs1 libmlx5-1 \
      2>/dev/null || true; } \
  | sed -n 's/^.i. //p' \
  | xargs -r apt-get purge -y --allow-change-held-packages \
 && rm -rf /opt/hpcx /usr/local/mpi /etc/ld.so.conf.d/hpcx.conf \
 && ldconfig

FROM system AS tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates curl xz-utils build-essential python3 \
 && rm -rf /var/lib/apt/lists/*

FROM tools AS gdrcopy-download
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://github.com/NVIDIA/gdrcopy/archive/refs/tags/v2.5.1.tar.gz \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM tools AS efa-download
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://efa-installer.amazonaws.com/aws-efa-installer-1.43.2.tar.gz \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM tools AS nccl-download
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://github.com/NVIDIA/nccl/archive/refs/tags/v2.27.7-1.tar.gz \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM tools AS aws-ofi-nccl-download
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://github.com/aws/aws-ofi-nccl/releases/download/v1.16.3/aws-ofi-nccl-1.16.3.tar.gz \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM tools AS nccl-tests-download
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://github.com/NVIDIA/nccl-tests/archive/refs/tags/v2.16.9.tar.gz \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM tools AS nvshmem-download
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://developer.download.nvidia.com/compute/redist/nvshmem/3.3.9/source/nvshmem_src_cuda12-all-all-3.3.9.tar.gz \
 && echo 'ba41e9ad6650cf99c1a60a3e47c19d1d97d814add7d35ea72337520ae13eeb59  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM tools AS cufftmp-download
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://developer.download.nvidia.com/compute/cufftmp/redist/libcufftmp/linux-x86_64/libcufftmp-linux-x86_64-11.4.0.6_cuda12-archive.tar.xz \
 && echo '6a0597e10e698ab46ea9a607efe06f681ba6e2bf0d8eddd8a72a09c18a8f7253  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM tools AS rust-download
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://static.rust-lang.org/dist/rust-1.95.0-x86_64-unknown-linux-gnu.tar.xz \
 && echo '2e0338f18ecbaa4a0f631b9e80e8b8e26bb6fe77dd5454fba8a70cf96c1e84a1  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

# MPI and the network libraries. The image is built on this stage.
FROM system AS fabric
WORKDIR /tmp/efa
RUN --mount=type=bind,from=efa-download,source=/src,target=/tmp/efa,rw \
    apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      kmod libhwloc15 openssh-client pciutils \
 && DEBIAN_FRONTEND=noninteractive ./efa_installer.sh -y --skip-kmod --skip-limit-conf --no-verify \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /
ENV PATH=/opt/amazon/openmpi/bin:/opt/amazon/efa/bin:$PATH OPAL_PREFIX=/opt/amazon/openmpi

FROM fabric AS fabric-tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      build-essential ca-certificates cmake libclang-dev libhwloc-dev pkg-config python3 \
 && rm -rf /var/lib/apt/lists/*

FROM gdrcopy-download AS gdrcopy
# Only the library: the gdrdrv module is the host's.
RUN make prefix=/opt/gdrcopy lib_install

FROM nccl-download AS nccl
ARG JOBS=""
RUN make -j "${JOBS:-$(nproc)}" src.build CUDA_HOME=/usr/local/cuda NVCC_GENCODE=-gencode=arch=compute_90,code=sm_90 \
 && mkdir -p /opt/nccl/build \
 && cp -a build/lib build/include /opt/nccl/build \
 && rm -f /opt/nccl/build/lib/libnccl_static.a

FROM fabric-tools AS aws-ofi-nccl
ARG JOBS=""
COPY --from=aws-ofi-nccl-download /src /src
WORKDIR /src
RUN ./configure --prefix=/opt/aws-ofi-nccl/install --with-libfabric=/opt/amazon/efa \
      --with-cuda=/usr/local/cuda --enable-platform-aws --disable-tests \
 && make -j "${JOBS:-$(nproc)}" \
 && make install

FROM fabric-tools AS nccl-tests
ARG JOBS=""
COPY --from=nccl /opt/nccl /opt/nccl
COPY --from=nccl-tests-download /src /src
WORKDIR /src
# Its programs don't hold their version where it can be read, and old releases don't state it at all.
RUN make -j "${JOBS:-$(nproc)}" MPI=1 MPI_HOME=/opt/amazon/openmpi CUDA_HOME=/usr/local/cuda \
      NCCL_HOME=/opt/nccl/build NVCC_GENCODE=-gencode=arch=compute_90,code=sm_90 \
 && mkdir -p /opt/nccl-tests/build \
 && cp build/*_perf /opt/nccl-tests/build \
 && { grep -h 'define NCCL_TESTS_VERSION' src/*.h || true; } >/opt/nccl-tests/version.h

FROM fabric-tools AS nvshmem
ARG JOBS=""
COPY --from=gdrcopy /opt/gdrcopy /opt/gdrcopy
COPY --from=nccl /opt/nccl /opt/nccl
COPY --from=nvshmem-download /src /src
WORKDIR /src
# The switch for the perftests also builds the functional tests, if they are there.
RUN rm -rf test \
 && cmake -S . -B build \
      -DCMAKE_INSTALL_PREFIX=/opt/nvshmem -DNVSHMEM_PREFIX=/opt/nvshmem \
      -DCUDA_HOME=/usr/local/cuda -DCMAKE_CUDA_ARCHITECTURES=90 \
      -DNVSHMEM_MPI_SUPPORT=ON -DMPI_HOME=/opt/amazon/openmpi \
      -DNVSHMEM_LIBFABRIC_SUPPORT=ON -DLIBFABRIC_HOME=/opt/amazon/efa \
      -DNVSHMEM_PMIX_SUPPORT=ON -DNVSHMEM_DEFAULT_PMIX=ON -DPMIX_HOME=/opt/amazon/pmix \
      -DNVSHMEM_USE_GDRCOPY=ON -DGDRCOPY_HOME=/opt/gdrcopy \
      -DNVSHMEM_USE_NCCL=ON -DNCCL_HOME=/opt/nccl/build -DNCCL_INCLUDE=/opt/nccl/build/include \
      -DNVSHMEM_IBRC_SUPPORT=OFF -DNVSHMEM_IBGDA_SUPPORT=OFF -DNVSHMEM_USE_MLX5DV=OFF \
      -DNVSHMEM_BUILD_TESTS=ON -DNVSHMEM_BUILD_EXAMPLES=OFF -DNVSHMEM_BUILD_PYTHON_LIB=OFF \
      -DNVSHMEM_BUILD_HYDRA_LAUNCHER=OFF -DNVSHMEM_BUILD_TXZ_PACKAGE=OFF \
 && cmake --build build --parallel "${JOBS:-$(nproc)}" \
 && cmake --install build \
 && rm -rf /opt/nvshmem/share/src

FROM cufftmp-download AS cufftmp
# Some archives keep the libraries one folder down, under CUDA's major version.
RUN mkdir /opt/cufftmp \
 && cp -a "$(find lib -name libcufftMp.so -printf %h -quit)" /opt/cufftmp/lib \
 && cp -a include /opt/cufftmp

FROM rust-download AS rust
RUN ./install.sh --prefix=/opt/rust --disable-ldconfig \
      --components=rustc,cargo,rust-std-x86_64-unknown-linux-gnu

FROM fabric-tools AS workload
COPY --from=rust /opt/rust /opt/rust
ENV PATH=/opt/rust/bin:$PATH
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY src/workload src/workload
# The package's library and build script are the CLI's, and stay out of the image.
RUN --mount=type=cache,id=fabricbench-cargo,target=/var/cache/cargo,sharing=locked \
    touch src/lib.rs && echo 'fn main() {}' >build.rs \
 && CARGO_HOME=/var/cache/cargo CUDARC_CUDA_VERSION=12000 cargo build --release --locked \
      --no-default-features --features mpi,cuda --bin fabricbench-workload \
 && install -D -t /opt/fabricbench/bin target/release/fabricbench-workload \
 && rustc --version >/opt/fabricbench/compiler

FROM fabric AS image
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
COPY --from=gdrcopy /opt/gdrcopy /opt/gdrcopy
# The installer's own aws-ofi-nccl is not the pinned one.
RUN rm -rf /opt/amazon/ofi-nccl /etc/ld.so.conf.d/100_ofinccl.conf
# MPI only starts the ranks and carries small messages, so it stays on TCP.
ENV OMPI_MCA_pml=^ucx OMPI_MCA_btl_tcp_if_exclude=lo,docker0,veth_def_agent \
    NCCL_SOCKET_IFNAME=^docker,lo,veth
COPY --from=nccl /opt/nccl /opt/nccl
COPY --from=aws-ofi-nccl /opt/aws-ofi-nccl /opt/aws-ofi-nccl
COPY --from=nccl-tests /opt/nccl-tests /opt/nccl-tests
COPY --from=nvshmem /opt/nvshmem /opt/nvshmem
ENV NVSHMEM_REMOTE_TRANSPORT=libfabric NVSHMEM_LIBFABRIC_PROVIDER=efa \
    NVSHMEM_BOOTSTRAP_PMI=PMIX
COPY --from=cufftmp /opt/cufftmp /opt/cufftmp
COPY --from=workload /opt/fabricbench /opt/fabricbench
ENV PATH=/opt/nccl-tests/build:/opt/nvshmem/bin:/opt/fabricbench/bin:$PATH
ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64:/opt/gdrcopy/lib:/opt/amazon/openmpi/lib:/opt/amazon/efa/lib:/opt/amazon/pmix/lib:/opt/nccl/build/lib:/opt/aws-ofi-nccl/install/lib:/opt/nvshmem/lib:/opt/cufftmp/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# For launchers that drop the image's environment.
RUN printf '%s\n' /usr/local/cuda/lib64 /opt/gdrcopy/lib /opt/amazon/openmpi/lib /opt/amazon/efa/lib /opt/amazon/pmix/lib /opt/nccl/build/lib /opt/aws-ofi-nccl/install/lib /opt/nvshmem/lib /opt/cufftmp/lib \
      >/etc/ld.so.conf.d/000-fabricbench.conf \
 && ldconfig
# Slurm's PMIx keeps its shared-memory store outside the container.
ENV PMIX_MCA_gds=hash
# enroot can't import an image that has no command.
CMD ["/bin/bash"]

# Read each version back from the files, check that libraries resolve, and write the manifest.
ARG FABRICBENCH_FINGERPRINT=""
ARG FABRICBENCH_PROFILE_ID=""
ARG FABRICBENCH_BASE_ID=""
# hadolint ignore=SC1091
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    source /tmp/verify.sh \
 && component cuda base 12.8.1 12.8 "$(cuda_version /usr/local/cuda/include/cuda_runtime_api.h)" \
 && component gdrcopy source 2.5.1 2.5 "$(link_version /opt/gdrcopy/lib/libgdrapi.so)" \
 && resolves /opt/gdrcopy/lib/libgdrapi.so \
 && component efa binary 1.43.2 1.43.2 "$(version_after 'EFA installer version: ' /opt/amazon/efa_installed_packages)" \
 && resolves /opt/amazon/efa/lib/libfabric.so.1 /opt/amazon/openmpi/lib/libmpi.so.40 \
 && component nccl source 2.27.7-1 2.27.7 "$(defines /opt/nccl/build/include/nccl.h NCCL_MAJOR NCCL_MINOR NCCL_PATCH)" \
 && resolves /opt/nccl/build/lib/libnccl.so \
 && loads libnccl.so.2 /opt/nccl/build/lib \
 && component aws-ofi-nccl source 1.16.3 1.16.3 "$(version_after 'Initializing aws-ofi-nccl ' /opt/aws-ofi-nccl/install/lib/libnccl-net.so)" \
 && resolves /opt/aws-ofi-nccl/install/lib/libnccl-net.so \
 && loads libnccl-net.so /opt/aws-ofi-nccl/install/lib \
 && component nccl-tests source 2.16.9 2.16.9 "$(version_if_stated 'NCCL_TESTS_VERSION *.' /opt/nccl-tests/version.h)" \
 && programs /opt/nccl-tests/build \
 && component nvshmem source 3.3.9 3.3.9 "$(defines_under /opt/nvshmem/include nvshmem_version.h NVSHMEM_VENDOR_{MAJOR,MINOR,PATCH}_VERSION)" \
 && resolves /opt/nvshmem/lib/libnvshmem_host.so /opt/nvshmem/lib/nvshmem_bootstrap_mpi.so.* \
 && resolves /opt/nvshmem/lib/nvshmem_transport_libfabric.so.* /opt/nvshmem/lib/nvshmem_bootstrap_pmix.so.* \
 && programs /opt/nvshmem/bin/perftest \
 && component cufftmp binary 11.4.0.6 11.4.0 "$(defines_under /opt/cufftmp/include cufft.h CUFFT_VER_{MAJOR,MINOR,PATCH})" \
 && resolves /opt/cufftmp/lib/libcufftMp.so \
 && component rust binary 1.95.0 1.95.0 "$(version_after 'rustc ' /opt/fabricbench/compiler)" \
 && programs /opt/fabricbench/bin \
 && /opt/fabricbench/bin/fabricbench-workload info \
 && write_manifest efa-2025-08 efa1.43.2-ofiv1.16.3-ncclv2.27.7-1-testsv2.16.9-nvshmem3.3.9-cufftmp11.4.0.6-cuda12.8.1-gdr2.5.1-sm90-66c04085 p5.48xlarge x86_64 \
      "$FABRICBENCH_FINGERPRINT" "$FABRICBENCH_PROFILE_ID" "$FABRICBENCH_BASE_ID"
