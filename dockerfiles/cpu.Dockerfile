# cpu: rendered by fabricbench. Change the profile, not this file.
#
#   For            x86_64
#   Rust           1.95.0     binary
#
# Build it in the folder that `fabricbench render -o DIR` writes, or in fabricbench's source tree:
#   DOCKER_BUILDKIT=1 docker build -t fabricbench:cpu-48b19d46 .
#
# apt's packages follow the distribution, and the paths in ENV are meant literally.
# hadolint global ignore=DL3008,SC2016

FROM debian:12.11-slim AS system
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

FROM system AS tools
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates curl xz-utils \
 && rm -rf /var/lib/apt/lists/*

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
 && CARGO_HOME=/var/cache/cargo cargo build --release --locked \
      --no-default-features --features mpi --bin fabricbench-workload \
 && install -D -t /opt/fabricbench/bin target/release/fabricbench-workload \
 && rustc --version >/opt/fabricbench/compiler

FROM fabric AS image
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
COPY --from=workload /opt/fabricbench /opt/fabricbench
ENV PATH=/opt/fabricbench/bin:$PATH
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
 && component rust binary 1.95.0 1.95.0 "$(version_after 'rustc ' /opt/fabricbench/compiler)" \
 && programs /opt/fabricbench/bin \
 && /opt/fabricbench/bin/fabricbench-workload info \
 && write_manifest cpu cpu-48b19d46 '' x86_64 \
      "$FABRICBENCH_FINGERPRINT" "$FABRICBENCH_PROFILE_ID" "$FABRICBENCH_BASE_ID"
