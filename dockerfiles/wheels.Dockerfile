# wheels: rendered by fabricbench. Change the profile, not this file.
#
#   For            x86_64
#   CUDA           13.0.96    wheel
#   NVRTC          13.0.88    wheel; its first build locks its checksum
#   CCCL           13.0.85    wheel; its first build locks its checksum
#   cuFFT          12.0.0.61  wheel; its first build locks its checksum
#   cuBLAS         13.1.0.3   wheel; its first build locks its checksum
#   NCCL           2.30.7     wheel
#   NVSHMEM        3.8.0      wheel
#   cuFFTMp        12.6.0.3   wheel
#   Rust           1.95.0     binary
#
# Build it in the folder that `fabricbench render -o DIR` writes, or in fabricbench's source tree:
#   DOCKER_BUILDKIT=1 docker build -t fabricbench:ncclv2.30.7-nvshmem3.8.0-cufftmp12.6.0.3-cuda13.0.96-08af291a .
#
# The optional secret `jobs` holds the number of compiler processes. Unlike an argument, it spoils no cache.
# apt's packages follow the distribution, and the paths in ENV are meant literally.
# hadolint global ignore=DL3008,SC1091,SC2016

FROM debian:12.11-slim AS base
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

FROM wheel-tools AS cuda-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cuda-runtime==13.0.96 \
 && mv /tmp/download/*.whl /tmp/archive \
 && echo '7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM wheel-tools AS nvrtc-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cuda-nvrtc==13.0.88 \
 && mv /tmp/download/*.whl /tmp/archive \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM wheel-tools AS cccl-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cuda-cccl==13.0.85 \
 && mv /tmp/download/*.whl /tmp/archive \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM wheel-tools AS cufft-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cufft==12.0.0.61 \
 && mv /tmp/download/*.whl /tmp/archive \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM wheel-tools AS cublas-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cublas==13.1.0.3 \
 && mv /tmp/download/*.whl /tmp/archive \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM wheel-tools AS nccl-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-nccl-cu13==2.30.7 \
 && mv /tmp/download/*.whl /tmp/archive \
 && echo 'cefa7fdb9710efd0f39c5f1be1d61ff6fc9a996c451265bd7fbdcf9455ed4b50  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM wheel-tools AS nvshmem-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-nvshmem-cu13==3.8.0 \
 && mv /tmp/download/*.whl /tmp/archive \
 && echo '81a4d1f666543e6d34df6d2ff940c7da1435e34e186aab6f3c2b48861b64ef38  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM wheel-tools AS cufftmp-download
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cufftmp-cu13==12.6.0.3 \
 && mv /tmp/download/*.whl /tmp/archive \
 && echo 'b212e0066c278015c7a692915b861796d98476d039f52b5bc011a564639eeb7d  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && mkdir /download && sha256sum </tmp/archive | cut -c 1-64 >/download/sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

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

# MPI and the network libraries.
FROM base AS fabric
# A base image's own NCCL, RDMA and MPI would shadow ours, and cuda-compat the host's driver.
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN { dpkg-query -W -f '${db:Status-Abbrev} ${Package}\n' libnccl2 libnccl-dev 'cuda-compat-*' \
      2>/dev/null || true; } \
  | sed -n 's/^.i. //p' \
  | xargs -r apt-get purge -y --allow-change-held-packages \
 && rm -rf /opt/hpcx /usr/local/mpi /etc/ld.so.conf.d/hpcx.conf \
 && ldconfig
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      openmpi-bin \
 && rm -rf /var/lib/apt/lists/*

FROM fabric AS fabric-tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      build-essential libopenmpi-dev pkg-config \
 && rm -rf /var/lib/apt/lists/*

# Each component is checked on this stage as soon as it is built, and the image is built on it.
FROM fabric AS system

FROM system AS cuda-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=cuda-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=cuda-download,source=/src/lib,target=/usr/local/cuda/lib64 \
    --mount=type=bind,from=cuda-download,source=/src/include,target=/usr/local/cuda/include \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/usr/local/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component cuda wheel 13.0.96 13.0 "$(cuda_version /usr/local/cuda)" \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS nvrtc-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=nvrtc-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=nvrtc-download,source=/src,target=/opt/nvrtc \
    --mount=type=bind,from=cuda-download,source=/src/lib,target=/usr/local/cuda/lib64 \
    --mount=type=bind,from=cuda-download,source=/src/include,target=/usr/local/cuda/include \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/nvrtc/lib:/usr/local/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component nvrtc wheel 13.0.88 13.0 "$(link_version /opt/nvrtc/lib/libnvrtc-builtins.so)" \
 && resolves /opt/nvrtc/lib/libnvrtc.so \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS cccl-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=cccl-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=cccl-download,source=/src/include,target=/opt/cuda-headers/include \
    source /tmp/verify.sh \
 && component cccl wheel 13.0.85 '' "$(find /opt/cuda-headers/include -path '*/cuda/std/cstdint' | grep -q . && echo unstated)" \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS cufft-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=cufft-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=cufft-download,source=/src,target=/opt/cufft \
    --mount=type=bind,from=cuda-download,source=/src/lib,target=/usr/local/cuda/lib64 \
    --mount=type=bind,from=cuda-download,source=/src/include,target=/usr/local/cuda/include \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/cufft/lib:/usr/local/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component cufft wheel 12.0.0.61 12.0.0 "$(defines /opt/cufft/include/cufft.h CUFFT_VER_{MAJOR,MINOR,PATCH})" \
 && resolves /opt/cufft/lib/libcufft.so \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS cublas-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=cublas-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=cublas-download,source=/src,target=/opt/cublas \
    --mount=type=bind,from=cuda-download,source=/src/lib,target=/usr/local/cuda/lib64 \
    --mount=type=bind,from=cuda-download,source=/src/include,target=/usr/local/cuda/include \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/cublas/lib:/usr/local/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component cublas wheel 13.1.0.3 13.1.0 "$(defines /opt/cublas/include/cublas_api.h CUBLAS_VER_{MAJOR,MINOR,PATCH})" \
 && resolves /opt/cublas/lib/libcublas.so \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS nccl-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=nccl-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=nccl-download,source=/src,target=/opt/nccl/build \
    --mount=type=bind,from=cuda-download,source=/src/lib,target=/usr/local/cuda/lib64 \
    --mount=type=bind,from=cuda-download,source=/src/include,target=/usr/local/cuda/include \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/nccl/build/lib:/usr/local/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component nccl wheel 2.30.7 2.30.7 "$(defines /opt/nccl/build/include/nccl.h NCCL_MAJOR NCCL_MINOR NCCL_PATCH)" \
 && resolves /opt/nccl/build/lib/libnccl.so \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM nvshmem-download AS nvshmem
RUN rm -rf share/src bin/examples lib/*.bc

FROM system AS nvshmem-check
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=nvshmem-download,source=/download,target=/tmp/download \
    --mount=type=bind,from=nvshmem,source=/src,target=/opt/nvshmem \
    --mount=type=bind,from=cuda-download,source=/src/lib,target=/usr/local/cuda/lib64 \
    --mount=type=bind,from=cuda-download,source=/src/include,target=/usr/local/cuda/include \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/nvshmem/lib:/usr/local/cuda/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component nvshmem wheel 3.8.0 3.8.0 "$(defines_under /opt/nvshmem/include nvshmem_version.h NVSHMEM_VENDOR_{MAJOR,MINOR,PATCH}_VERSION)" \
 && resolves /opt/nvshmem/lib/libnvshmem_host.so /opt/nvshmem/lib/nvshmem_bootstrap_mpi.so.* \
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
    --mount=type=bind,from=cuda-download,source=/src/lib,target=/usr/local/cuda/lib64 \
    --mount=type=bind,from=cuda-download,source=/src/include,target=/usr/local/cuda/include \
    --mount=type=bind,from=nvshmem,source=/src,target=/opt/nvshmem \
    source /tmp/verify.sh \
 && export LD_LIBRARY_PATH=/opt/cufftmp/lib:/usr/local/cuda/lib64:/opt/nvshmem/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
 && component cufftmp wheel 12.6.0.3 12.6.0 "$(defines_under /opt/cufftmp/include cufft.h CUFFT_VER_{MAJOR,MINOR,PATCH})" \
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
 && component rust binary 1.95.0 1.95.0 "$(version_after 'rustc ' /opt/fabricbench/compiler)" \
 && programs /opt/fabricbench/bin \
 && /opt/fabricbench/bin/fabricbench-workload info \
 && mkdir /checked && cp /tmp/download/sha256 /checked

FROM system AS image
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
COPY --from=cuda-download /src/lib /usr/local/cuda/lib64
COPY --from=cuda-download /src/include /usr/local/cuda/include
# These make the container runtime mount the host's driver.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=nvrtc-download /src /opt/nvrtc
COPY --from=cccl-download /src/include /opt/cuda-headers/include
COPY --from=cufft-download /src /opt/cufft
COPY --from=cublas-download /src /opt/cublas
COPY --from=cufftmp /opt/cufftmp /opt/cufftmp
COPY --from=workload /opt/fabricbench /opt/fabricbench
COPY --from=nvshmem /src /opt/nvshmem
COPY --from=nccl-download /src /opt/nccl/build
ENV PATH=/opt/fabricbench/bin:$PATH
ENV LD_LIBRARY_PATH=/usr/local/cuda/lib64:/opt/nvrtc/lib:/opt/cufft/lib:/opt/cublas/lib:/opt/nccl/build/lib:/opt/nvshmem/lib:/opt/cufftmp/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
# For launchers that drop the image's environment.
RUN printf '%s\n' /usr/local/cuda/lib64 /opt/nvrtc/lib /opt/cufft/lib /opt/cublas/lib /opt/nccl/build/lib /opt/nvshmem/lib /opt/cufftmp/lib \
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
    --mount=type=bind,from=nvrtc-check,source=/checked,target=/tmp/checked-nvrtc \
    --mount=type=bind,from=cccl-check,source=/checked,target=/tmp/checked-cccl \
    --mount=type=bind,from=cufft-check,source=/checked,target=/tmp/checked-cufft \
    --mount=type=bind,from=cublas-check,source=/checked,target=/tmp/checked-cublas \
    --mount=type=bind,from=nccl-check,source=/checked,target=/tmp/checked-nccl \
    --mount=type=bind,from=nvshmem-check,source=/checked,target=/tmp/checked-nvshmem \
    --mount=type=bind,from=cufftmp-check,source=/checked,target=/tmp/checked-cufftmp \
    --mount=type=bind,from=rust-check,source=/checked,target=/tmp/checked-rust \
    source /tmp/verify.sh \
 && component cuda wheel 13.0.96 13.0 "$(cuda_version /usr/local/cuda)" \
 && component nvrtc wheel 13.0.88 13.0 "$(link_version /opt/nvrtc/lib/libnvrtc-builtins.so)" \
 && resolves /opt/nvrtc/lib/libnvrtc.so \
 && component cccl wheel 13.0.85 '' "$(find /opt/cuda-headers/include -path '*/cuda/std/cstdint' | grep -q . && echo unstated)" \
 && component cufft wheel 12.0.0.61 12.0.0 "$(defines /opt/cufft/include/cufft.h CUFFT_VER_{MAJOR,MINOR,PATCH})" \
 && resolves /opt/cufft/lib/libcufft.so \
 && component cublas wheel 13.1.0.3 13.1.0 "$(defines /opt/cublas/include/cublas_api.h CUBLAS_VER_{MAJOR,MINOR,PATCH})" \
 && resolves /opt/cublas/lib/libcublas.so \
 && component nccl wheel 2.30.7 2.30.7 "$(defines /opt/nccl/build/include/nccl.h NCCL_MAJOR NCCL_MINOR NCCL_PATCH)" \
 && resolves /opt/nccl/build/lib/libnccl.so \
 && loads libnccl.so.2 /opt/nccl/build/lib \
 && component nvshmem wheel 3.8.0 3.8.0 "$(defines_under /opt/nvshmem/include nvshmem_version.h NVSHMEM_VENDOR_{MAJOR,MINOR,PATCH}_VERSION)" \
 && resolves /opt/nvshmem/lib/libnvshmem_host.so /opt/nvshmem/lib/nvshmem_bootstrap_mpi.so.* \
 && component cufftmp wheel 12.6.0.3 12.6.0 "$(defines_under /opt/cufftmp/include cufft.h CUFFT_VER_{MAJOR,MINOR,PATCH})" \
 && resolves /opt/cufftmp/lib/libcufftMp.so \
 && component rust binary 1.95.0 1.95.0 "$(version_after 'rustc ' /opt/fabricbench/compiler)" \
 && programs /opt/fabricbench/bin \
 && /opt/fabricbench/bin/fabricbench-workload info \
 && write_manifest wheels ncclv2.30.7-nvshmem3.8.0-cufftmp12.6.0.3-cuda13.0.96-08af291a '' x86_64 \
      "$FABRICBENCH_FINGERPRINT" "$FABRICBENCH_PROFILE_ID" "$FABRICBENCH_BASE_ID"
