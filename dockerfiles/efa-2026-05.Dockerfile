# efa-2026-05: rendered by fabricbench. Change the profile, not this file.
#
#   For            p5.48xlarge (sm_90, x86_64)
#   CUDA           13.0.2     base
#   GDRCopy        2.5.2      source; its first build locks its checksum
#   EFA installer  1.48.0     binary; its first build locks its checksum
#   NCCL           2.30.4     wheel
#   aws-ofi-nccl   1.19.0     bundled
#   nccl-tests     2.18.3     source; its first build locks its checksum
#   NVSHMEM        3.7.0      binary
#   cuFFTMp        12.1.3.2   binary
#   Rust           1.95.0     binary
#
# Build it in the folder that `fabricbench render -o DIR` writes, or in fabricbench's source tree:
#   DOCKER_BUILDKIT=1 docker build -t fabricbench:efa1.48.0-ofiv1.19.0-ncclv2.30.4-testsv2.18.3-nvshmem3.7.0-cufftmp12.1.3.2-cuda13.0.2-gdr2.5.2-sm90-ff395a89 .
#
# The optional secret `jobs` holds the number of compiler processes. Unlike an argument, it spoils no cache.
# apt's packages follow the distribution, and the paths in ENV are meant literally.
# hadolint global ignore=DL3008,SC1091,SC2016

FROM nvcr.io/nvidia/cuda:13.0.2-devel-ubuntu22.04 AS base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# The image itself needs no compiler, and so starts from this smaller base.
FROM nvcr.io/nvidia/cuda:13.0.2-runtime-ubuntu22.04 AS runtime-base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

FROM base AS fetch-tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates curl xz-utils \
 && rm -rf /var/lib/apt/lists/*

FROM fetch-tools AS wheel-tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      python3-pip \
 && rm -rf /var/lib/apt/lists/*

FROM fetch-tools AS gdrcopy-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://github.com/NVIDIA/gdrcopy/archive/refs/tags/v2.5.2.tar.gz \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM fetch-tools AS efa-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://efa-installer.amazonaws.com/aws-efa-installer-1.48.0.tar.gz \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM wheel-tools AS nccl-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-nccl-cu13==2.30.4 \
 && mv /tmp/download/*.whl /tmp/archive \
 && echo '534dbf3058cadb625f08ab0d17f1dffad3b961a2bfa360d66633fcf21be53f57  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM fetch-tools AS nccl-tests-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://github.com/NVIDIA/nccl-tests/archive/refs/tags/v2.18.3.tar.gz \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM fetch-tools AS nvshmem-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://developer.download.nvidia.com/compute/nvshmem/redist/libnvshmem/linux-x86_64/libnvshmem-linux-x86_64-3.7.0_cuda13-archive.tar.xz \
 && echo 'f954ed91fa270f4b905391e03d808f60c73b894d88ef0aae865916d685353b8c  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM fetch-tools AS cufftmp-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://developer.download.nvidia.com/compute/cufftmp/redist/libcufftmp/linux-x86_64/libcufftmp-linux-x86_64-12.1.3.2_cuda13-archive.tar.xz \
 && echo '3f4e447d0fb3571ddd751cd7215f182a1c14dbc4ff23cdfc988ef491a6cc984a  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM fetch-tools AS rust-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN curl --fail --silent --show-error --location --retry 3 --output /tmp/archive \
      https://static.rust-lang.org/dist/rust-1.95.0-x86_64-unknown-linux-gnu.tar.xz \
 && echo '2e0338f18ecbaa4a0f631b9e80e8b8e26bb6fe77dd5454fba8a70cf96c1e84a1  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && tar --extract --file /tmp/archive --strip-components 1 --no-same-owner \
 && rm /tmp/archive*

FROM base AS tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      build-essential python3 \
 && rm -rf /var/lib/apt/lists/*

# MPI and the network libraries.
FROM runtime-base AS fabric
# A base image's own NCCL, RDMA and MPI would shadow ours, and cuda-compat the host's driver.
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN { dpkg-query -W -f '${db:Status-Abbrev} ${Package}\n' libnccl2 libnccl-dev 'cuda-compat-*' \
      ibverbs-utils libibverbs-dev libibverbs1 libmlx5-1 \
      2>/dev/null || true; } \
  | sed -n 's/^.i. //p' \
  | xargs -r apt-get purge -y --allow-change-held-packages \
 && rm -rf /opt/hpcx /usr/local/mpi /etc/ld.so.conf.d/hpcx.conf \
 && ldconfig
WORKDIR /tmp/efa
RUN --mount=type=bind,from=efa-download,source=/src,target=/tmp/efa,rw \
    apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      kmod libhwloc15 openssh-client pciutils \
 && DEBIAN_FRONTEND=noninteractive ./efa_installer.sh -y --skip-kmod --skip-limit-conf --no-verify --disable-build-ngc --disable-ngc \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /
ENV PATH=/opt/amazon/openmpi/bin:/opt/amazon/efa/bin:$PATH OPAL_PREFIX=/opt/amazon/openmpi

FROM base AS fabric-tools
# A base image's own NCCL, RDMA and MPI would shadow ours, and cuda-compat the host's driver.
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN { dpkg-query -W -f '${db:Status-Abbrev} ${Package}\n' libnccl2 libnccl-dev 'cuda-compat-*' \
      ibverbs-utils libibverbs-dev libibverbs1 libmlx5-1 \
      2>/dev/null || true; } \
  | sed -n 's/^.i. //p' \
  | xargs -r apt-get purge -y --allow-change-held-packages \
 && rm -rf /opt/hpcx /usr/local/mpi /etc/ld.so.conf.d/hpcx.conf \
 && ldconfig
WORKDIR /tmp/efa
RUN --mount=type=bind,from=efa-download,source=/src,target=/tmp/efa,rw \
    apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      kmod libhwloc15 openssh-client pciutils \
 && DEBIAN_FRONTEND=noninteractive ./efa_installer.sh -y --skip-kmod --skip-limit-conf --no-verify --disable-build-ngc --disable-ngc \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /
ENV PATH=/opt/amazon/openmpi/bin:/opt/amazon/efa/bin:$PATH OPAL_PREFIX=/opt/amazon/openmpi
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      build-essential pkg-config \
 && rm -rf /var/lib/apt/lists/*

# Each component is checked on this stage as soon as it is built, and the image is built on it.
FROM fabric AS system

FROM base AS cuda-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=base,source=/usr/local/cuda/include,target=/opt/cuda-headers/include \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/usr/local/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component cuda base 13.0.2 13.0 "$(cuda_version /usr/local/cuda)" \
 && mkdir /checked

FROM tools AS gdrcopy
COPY --from=gdrcopy-download /src /src
WORKDIR /src
# Only the library: the gdrdrv module is the host's.
RUN make prefix=/opt/gdrcopy lib_install

FROM system AS gdrcopy-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=gdrcopy-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=gdrcopy,source=/opt/gdrcopy,target=/opt/gdrcopy \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/gdrcopy/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component gdrcopy source 2.5.2 2.5 "$(link_version /opt/gdrcopy/lib/libgdrapi.so)" \
 && resolves /opt/gdrcopy/lib/libgdrapi.so \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS efa-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=efa-download,source=/download,target=/tmp/download \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/amazon/openmpi/lib:/opt/amazon/efa/lib:/opt/amazon/pmix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component efa binary 1.48.0 1.48.0 "$(version_after 'EFA installer version: ' /opt/amazon/efa_installed_packages)" \
 && resolves /opt/amazon/efa/lib/libfabric.so.1 /opt/amazon/openmpi/lib/libmpi.so.40 \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS nccl-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=nccl-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=nccl-download,source=/src,target=/opt/nccl/build \
    --mount=type=bind,from=base,source=/usr/local/cuda/include,target=/opt/cuda-headers/include \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/nccl/build/lib:/usr/local/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component nccl wheel 2.30.4 2.30.4 "$(defines /opt/nccl/build/include/nccl.h NCCL_MAJOR NCCL_MINOR NCCL_PATCH)" \
 && resolves /opt/nccl/build/lib/libnccl.so \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS aws-ofi-nccl-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=base,source=/usr/local/cuda/include,target=/opt/cuda-headers/include \
    --mount=type=bind,from=gdrcopy,source=/opt/gdrcopy,target=/opt/gdrcopy \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/amazon/ofi-nccl/lib:/usr/local/cuda/lib64:/opt/gdrcopy/lib:/opt/amazon/openmpi/lib:/opt/amazon/efa/lib:/opt/amazon/pmix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component aws-ofi-nccl bundled 1.19.0 1.19.0 "$(version_after 'Initializing aws-ofi-nccl ' /opt/amazon/ofi-nccl/lib/libnccl-net.so)" \
 && resolves /opt/amazon/ofi-nccl/lib/libnccl-net.so \
 && mkdir /checked

FROM fabric-tools AS nccl-tests
COPY --from=nccl-tests-download /src /src
WORKDIR /src
COPY --from=nccl-download /src /opt/nccl/build
# Its programs don't hold their version where it can be read, and old releases don't state it at all.
RUN --mount=type=secret,id=jobs \
    make -j "$(cat /run/secrets/jobs 2>/dev/null || nproc)" MPI=1 MPI_HOME=/opt/amazon/openmpi CUDA_HOME=/usr/local/cuda \
      NCCL_HOME=/opt/nccl/build NVCC_GENCODE=-gencode=arch=compute_90,code=sm_90 \
 && mkdir -p /opt/nccl-tests/build \
 && cp build/*_perf /opt/nccl-tests/build \
 && find build -name 'lib*.so' -exec cp {} /opt/nccl-tests/build \; \
 && { grep -h 'define NCCL_TESTS_VERSION' src/*.h || true; } >/opt/nccl-tests/version.h

FROM system AS nccl-tests-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=nccl-tests-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=nccl-tests,source=/opt/nccl-tests,target=/opt/nccl-tests \
    --mount=type=bind,from=base,source=/usr/local/cuda/include,target=/opt/cuda-headers/include \
    --mount=type=bind,from=nccl-download,source=/src,target=/opt/nccl/build \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/usr/local/cuda/lib64:/opt/amazon/openmpi/lib:/opt/amazon/efa/lib:/opt/amazon/pmix/lib:/opt/nccl/build/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component nccl-tests source 2.18.3 2.18.3 "$(version_if_stated 'NCCL_TESTS_VERSION *.' /opt/nccl-tests/version.h)" \
 && programs /opt/nccl-tests/build \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM nvshmem-download AS nvshmem
RUN rm -rf share/src bin/examples lib/*.bc

FROM system AS nvshmem-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=nvshmem-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=nvshmem,source=/src,target=/opt/nvshmem \
    --mount=type=bind,from=base,source=/usr/local/cuda/include,target=/opt/cuda-headers/include \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/nvshmem/lib:/usr/local/cuda/lib64:/opt/amazon/openmpi/lib:/opt/amazon/efa/lib:/opt/amazon/pmix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component nvshmem binary 3.7.0 3.7.0 "$(defines_under /opt/nvshmem/include nvshmem_version.h NVSHMEM_VENDOR_{MAJOR,MINOR,PATCH}_VERSION)" \
 && resolves /opt/nvshmem/lib/libnvshmem_host.so /opt/nvshmem/lib/nvshmem_bootstrap_mpi.so.* \
 && resolves /opt/nvshmem/lib/nvshmem_transport_libfabric.so.* \
 && programs /opt/nvshmem/bin/perftest \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM cufftmp-download AS cufftmp
# Some archives keep the libraries one folder down, under CUDA's major version.
RUN mkdir /opt/cufftmp \
 && cp -a "$(find lib -name libcufftMp.so -printf %h -quit)" /opt/cufftmp/lib \
 && cp -a include /opt/cufftmp

FROM system AS cufftmp-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=cufftmp-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=cufftmp,source=/opt/cufftmp,target=/opt/cufftmp \
    --mount=type=bind,from=base,source=/usr/local/cuda/include,target=/opt/cuda-headers/include \
    --mount=type=bind,from=nvshmem,source=/src,target=/opt/nvshmem \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/cufftmp/lib:/usr/local/cuda/lib64:/opt/nvshmem/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component cufftmp binary 12.1.3.2 12.1.3 "$(defines_under /opt/cufftmp/include cufft.h CUFFT_VER_{MAJOR,MINOR,PATCH})" \
 && resolves /opt/cufftmp/lib/libcufftMp.so \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM rust-download AS rust
RUN ./install.sh --prefix=/opt/rust --disable-ldconfig \
      --components=rustc,cargo,rust-std-x86_64-unknown-linux-gnu

FROM fabric-tools AS workload
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates libclang-dev \
 && rm -rf /var/lib/apt/lists/*
COPY --from=rust /opt/rust /opt/rust
ENV PATH=/opt/rust/bin:$PATH
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY src/workload src/workload
# The package's library and build script are the CLI's, and stay out of the image.
RUN --mount=type=cache,id=fabricbench-cargo,target=/var/cache/cargo,sharing=locked \
    --mount=type=secret,id=jobs \
    touch src/lib.rs && echo 'fn main() {}' >build.rs \
 && CARGO_HOME=/var/cache/cargo CUDARC_CUDA_VERSION=13000 cargo build --release --locked --jobs "$(cat /run/secrets/jobs 2>/dev/null || nproc)" \
      --no-default-features --features mpi,cuda --bin fabricbench-workload \
 && install -D -t /opt/fabricbench/bin target/release/fabricbench-workload \
 && rustc --version >/opt/fabricbench/compiler

FROM system AS rust-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=rust-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=workload,source=/opt/fabricbench,target=/opt/fabricbench \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/amazon/openmpi/lib:/opt/amazon/efa/lib:/opt/amazon/pmix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component rust binary 1.95.0 1.95.0 "$(version_after 'rustc ' /opt/fabricbench/compiler)" \
 && programs /opt/fabricbench/bin \
 && /opt/fabricbench/bin/fabricbench-workload info \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS image
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
COPY --from=base /usr/local/cuda/include /opt/cuda-headers/include
COPY --from=gdrcopy /opt/gdrcopy /opt/gdrcopy
# Without UCX, MPI takes libfabric where there is EFA, and otherwise TCP on the node's real interfaces.
ENV OMPI_MCA_pml=^ucx OMPI_MCA_btl_tcp_if_exclude=lo,docker0,veth_def_agent \
    NCCL_SOCKET_IFNAME=^docker,lo,veth
COPY --from=cufftmp /opt/cufftmp /opt/cufftmp
COPY --from=workload /opt/fabricbench /opt/fabricbench
COPY --from=nvshmem /src /opt/nvshmem
ENV NVSHMEM_REMOTE_TRANSPORT=libfabric NVSHMEM_LIBFABRIC_PROVIDER=efa \
    NVSHMEM_BOOTSTRAP_PMI=PMIX
# The PMIx bootstrap of NVIDIA's build needs symbols that not every PMIx has.
ENV NVSHMEM_BOOTSTRAP=MPI
COPY --from=nccl-download /src /opt/nccl/build
COPY --from=nccl-tests /opt/nccl-tests /opt/nccl-tests
ENV PATH=/opt/nccl-tests/build:/opt/nvshmem/bin:/opt/fabricbench/bin:$PATH
ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64:/opt/gdrcopy/lib:/opt/amazon/openmpi/lib:/opt/amazon/efa/lib:/opt/amazon/pmix/lib:/opt/nccl/build/lib:/opt/amazon/ofi-nccl/lib:/opt/nvshmem/lib:/opt/cufftmp/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# For launchers that drop the image's environment.
RUN printf '%s\n' /usr/local/cuda/lib64 /opt/gdrcopy/lib /opt/amazon/openmpi/lib /opt/amazon/efa/lib /opt/amazon/pmix/lib /opt/nccl/build/lib /opt/amazon/ofi-nccl/lib /opt/nvshmem/lib /opt/cufftmp/lib \
      >/etc/ld.so.conf.d/000-fabricbench.conf \
 && ldconfig
# Slurm's PMIx keeps its shared-memory store outside the container.
ENV PMIX_MCA_gds=hash
# enroot can't import an image that has no command.
CMD ["/bin/bash"]

# Check the components again, now that they are together, and write the manifest.
ARG FABRICBENCH_FINGERPRINT=""
ARG FABRICBENCH_PROFILE_ID=""
ARG FABRICBENCH_BASE_ID=""
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=cuda-check,source=/checked,target=/tmp/checked-cuda \
    --mount=type=bind,from=gdrcopy-check,source=/checked,target=/tmp/checked-gdrcopy \
    --mount=type=bind,from=efa-check,source=/checked,target=/tmp/checked-efa \
    --mount=type=bind,from=nccl-check,source=/checked,target=/tmp/checked-nccl \
    --mount=type=bind,from=aws-ofi-nccl-check,source=/checked,target=/tmp/checked-aws-ofi-nccl \
    --mount=type=bind,from=nccl-tests-check,source=/checked,target=/tmp/checked-nccl-tests \
    --mount=type=bind,from=nvshmem-check,source=/checked,target=/tmp/checked-nvshmem \
    --mount=type=bind,from=cufftmp-check,source=/checked,target=/tmp/checked-cufftmp \
    --mount=type=bind,from=rust-check,source=/checked,target=/tmp/checked-rust \
    source /tmp/verify.sh \
 && component cuda base 13.0.2 13.0 "$(cuda_version /usr/local/cuda)" \
 && component gdrcopy source 2.5.2 2.5 "$(link_version /opt/gdrcopy/lib/libgdrapi.so)" \
 && resolves /opt/gdrcopy/lib/libgdrapi.so \
 && component efa binary 1.48.0 1.48.0 "$(version_after 'EFA installer version: ' /opt/amazon/efa_installed_packages)" \
 && resolves /opt/amazon/efa/lib/libfabric.so.1 /opt/amazon/openmpi/lib/libmpi.so.40 \
 && component nccl wheel 2.30.4 2.30.4 "$(defines /opt/nccl/build/include/nccl.h NCCL_MAJOR NCCL_MINOR NCCL_PATCH)" \
 && resolves /opt/nccl/build/lib/libnccl.so \
 && loads libnccl.so.2 /opt/nccl/build/lib \
 && component aws-ofi-nccl bundled 1.19.0 1.19.0 "$(version_after 'Initializing aws-ofi-nccl ' /opt/amazon/ofi-nccl/lib/libnccl-net.so)" \
 && resolves /opt/amazon/ofi-nccl/lib/libnccl-net.so \
 && loads libnccl-net.so /opt/amazon/ofi-nccl/lib \
 && component nccl-tests source 2.18.3 2.18.3 "$(version_if_stated 'NCCL_TESTS_VERSION *.' /opt/nccl-tests/version.h)" \
 && programs /opt/nccl-tests/build \
 && component nvshmem binary 3.7.0 3.7.0 "$(defines_under /opt/nvshmem/include nvshmem_version.h NVSHMEM_VENDOR_{MAJOR,MINOR,PATCH}_VERSION)" \
 && resolves /opt/nvshmem/lib/libnvshmem_host.so /opt/nvshmem/lib/nvshmem_bootstrap_mpi.so.* \
 && resolves /opt/nvshmem/lib/nvshmem_transport_libfabric.so.* \
 && programs /opt/nvshmem/bin/perftest \
 && component cufftmp binary 12.1.3.2 12.1.3 "$(defines_under /opt/cufftmp/include cufft.h CUFFT_VER_{MAJOR,MINOR,PATCH})" \
 && resolves /opt/cufftmp/lib/libcufftMp.so \
 && component rust binary 1.95.0 1.95.0 "$(version_after 'rustc ' /opt/fabricbench/compiler)" \
 && programs /opt/fabricbench/bin \
 && /opt/fabricbench/bin/fabricbench-workload info \
 && write_manifest efa-2026-05 efa1.48.0-ofiv1.19.0-ncclv2.30.4-testsv2.18.3-nvshmem3.7.0-cufftmp12.1.3.2-cuda13.0.2-gdr2.5.2-sm90-ff395a89 p5.48xlarge x86_64 \
      "$FABRICBENCH_FINGERPRINT" "$FABRICBENCH_PROFILE_ID" "$FABRICBENCH_BASE_ID"
