# wheels: rendered by fabricbench. Change the profile, not this file.
#
#   For            x86_64
#   CUDA           13.0.96    wheel
#   NVRTC          13.0.88    wheel; no checksum until `fabricbench lock`
#   cuFFT          12.0.0.61  wheel; no checksum until `fabricbench lock`
#   cuBLAS         13.1.0.3   wheel; no checksum until `fabricbench lock`
#   NCCL           2.30.7     wheel
#   NVSHMEM        3.8.0      wheel
#   cuFFTMp        12.6.0.3   wheel
#   Rust           1.95.0     binary
#
# Build it in the folder that `fabricbench render -o DIR` writes, or in fabricbench's source tree:
#   DOCKER_BUILDKIT=1 docker build -t fabricbench:ncclv2.30.7-nvshmem3.8.0-cufftmp12.6.0.3-cuda13.0.96-e0e430fe .
#
# apt's packages follow the distribution, and the paths in ENV are meant literally.
# hadolint global ignore=DL3008,SC2016

FROM debian:12.11-slim AS system
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
# A base image's own NCCL, RDMA and MPI would shadow ours, and cuda-compat the host's driver.
RUN { dpkg-query -W -f '${db:Status-Abbrev} ${Package}\n' libnccl2 libnccl-dev 'cuda-compat-*' \
      2>/dev/null || true; } \
  | sed -n 's/^.i. //p' \
  | xargs -r apt-get purge -y --allow-change-held-packages \
 && rm -rf /opt/hpcx /usr/local/mpi /etc/ld.so.conf.d/hpcx.conf \
 && ldconfig

FROM system AS tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates curl xz-utils python3-pip \
 && rm -rf /var/lib/apt/lists/*

FROM tools AS cuda-download
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cuda-runtime==13.0.96 \
 && mv /tmp/download/*.whl /tmp/archive \
 && echo '7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM tools AS nvrtc-download
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cuda-nvrtc==13.0.88 \
 && mv /tmp/download/*.whl /tmp/archive \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM tools AS cufft-download
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cufft==12.0.0.61 \
 && mv /tmp/download/*.whl /tmp/archive \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM tools AS cublas-download
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cublas==13.1.0.3 \
 && mv /tmp/download/*.whl /tmp/archive \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM tools AS nccl-download
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-nccl-cu13==2.30.7 \
 && mv /tmp/download/*.whl /tmp/archive \
 && echo 'cefa7fdb9710efd0f39c5f1be1d61ff6fc9a996c451265bd7fbdcf9455ed4b50  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM tools AS nvshmem-download
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-nvshmem-cu13==3.8.0 \
 && mv /tmp/download/*.whl /tmp/archive \
 && echo '81a4d1f666543e6d34df6d2ff940c7da1435e34e186aab6f3c2b48861b64ef38  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

FROM tools AS cufftmp-download
WORKDIR /src
RUN python3 -m pip download --no-deps --no-cache-dir --only-binary=:all: --dest /tmp/download \
      nvidia-cufftmp-cu13==12.6.0.3 \
 && mv /tmp/download/*.whl /tmp/archive \
 && echo 'b212e0066c278015c7a692915b861796d98476d039f52b5bc011a564639eeb7d  /tmp/archive' >/tmp/archive.sha256 \
 && sha256sum --check /tmp/archive.sha256 \
 && python3 -m zipfile --extract /tmp/archive /tmp/wheel \
 && find /tmp/wheel -type d \( -name lib -o -name include \) -prune -exec cp -a {} . \; \
 && for file in lib/lib*.so.*; do ln -sf "${file#lib/}" "${file%.so.*}.so"; done \
 && rm -rf /tmp/archive* /tmp/wheel lib/*.bc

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
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      openmpi-bin \
 && rm -rf /var/lib/apt/lists/*

FROM fabric AS fabric-tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      build-essential ca-certificates libclang-dev libopenmpi-dev pkg-config \
 && rm -rf /var/lib/apt/lists/*

FROM scratch AS nccl
COPY --from=nccl-download /src /opt/nccl/build

FROM nvshmem-download AS nvshmem
RUN rm -rf share/src bin/examples lib/*.bc \
 && cp -a /src /opt/nvshmem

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
 && CARGO_HOME=/var/cache/cargo CUDARC_CUDA_VERSION=13000 cargo build --release --locked \
      --no-default-features --features mpi,cuda --bin fabricbench-workload \
 && install -D -t /opt/fabricbench/bin target/release/fabricbench-workload \
 && rustc --version >/opt/fabricbench/compiler

FROM fabric AS image
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
COPY --from=cuda-download /src/lib /usr/local/cuda/lib64
COPY --from=cuda-download /src/include /usr/local/cuda/include
# These make the container runtime mount the host's driver.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=nvrtc-download /src /opt/nvrtc
COPY --from=cufft-download /src /opt/cufft
COPY --from=cublas-download /src /opt/cublas
COPY --from=nccl /opt/nccl /opt/nccl
COPY --from=nvshmem /opt/nvshmem /opt/nvshmem
COPY --from=cufftmp /opt/cufftmp /opt/cufftmp
COPY --from=workload /opt/fabricbench /opt/fabricbench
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

# Read each version back from the files, check that libraries resolve, and write the manifest.
ARG FABRICBENCH_FINGERPRINT=""
ARG FABRICBENCH_PROFILE_ID=""
ARG FABRICBENCH_BASE_ID=""
# hadolint ignore=SC1091
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    source /tmp/verify.sh \
 && component cuda wheel 13.0.96 13.0 "$(cuda_version /usr/local/cuda/include/cuda_runtime_api.h)" \
 && component nvrtc wheel 13.0.88 13.0 "$(link_version /opt/nvrtc/lib/libnvrtc-builtins.so)" \
 && resolves /opt/nvrtc/lib/libnvrtc.so \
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
 && write_manifest wheels ncclv2.30.7-nvshmem3.8.0-cufftmp12.6.0.3-cuda13.0.96-e0e430fe '' x86_64 \
      "$FABRICBENCH_FINGERPRINT" "$FABRICBENCH_PROFILE_ID" "$FABRICBENCH_BASE_ID"
