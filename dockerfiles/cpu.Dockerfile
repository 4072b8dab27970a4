# cpu: rendered by fabricbench. Change the profile, not this file.
#
#   For            x86_64
#   Rust           1.95.0     binary
#
# Build it in the folder that `fabricbench render -o DIR` writes, or in fabricbench's source tree:
#   DOCKER_BUILDKIT=1 docker build -t fabricbench:cpu-48b19d46 .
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
 && CARGO_HOME=/var/cache/cargo cargo build --release --locked --jobs "$(cat /run/secrets/jobs 2>/dev/null || nproc)" \
      --no-default-features --features mpi --bin fabricbench-workload \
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
COPY --from=workload /opt/fabricbench /opt/fabricbench
ENV PATH=/opt/fabricbench/bin:$PATH
# Slurm's PMIx keeps its shared-memory store outside the container.
ENV PMIX_MCA_gds=hash
# enroot can't import an image that has no command.
CMD ["/bin/bash"]

# Check the components again, now that they are together, and write the manifest.
ARG FABRICBENCH_FINGERPRINT=""
ARG FABRICBENCH_PROFILE_ID=""
ARG FABRICBENCH_BASE_ID=""
RUN --mount=type=bind,source=templates/image/verify.sh,target=/tmp/verify.sh \
    --mount=type=bind,from=rust-check,source=/checked,target=/tmp/checked-rust \
    source /tmp/verify.sh \
 && component rust binary 1.95.0 1.95.0 "$(version_after 'rustc ' /opt/fabricbench/compiler)" \
 && programs /opt/fabricbench/bin \
 && /opt/fabricbench/bin/fabricbench-workload info \
 && write_manifest cpu cpu-48b19d46 '' x86_64 \
      "$FABRICBENCH_FINGERPRINT" "$FABRICBENCH_PROFILE_ID" "$FABRICBENCH_BASE_ID"
