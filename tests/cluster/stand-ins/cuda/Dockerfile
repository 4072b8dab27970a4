# The recipes' packages are installed in advance, for speed.
FROM fabricbench-test-base AS fetchers
RUN apt-get update \
 && apt-get install -y --no-install-recommends curl kmod libhwloc15 openssh-client pciutils xz-utils
# Rust must come from the recipe.
ENV PATH=/usr/local/cuda/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    CARGO_BUILD_BUILD_DIR=$CARGO_BUILD_BUILD_DIR-stand-in

# Stand-ins for nvidia/cuda:X.Y.Z-runtime and -devel, with the real toolkit's files in their places.
FROM fetchers AS runtime
ARG CUDA
RUN --mount=target=/tmp/context bash /tmp/context/install.sh runtime "$CUDA"

FROM fetchers AS compilers
RUN apt-get install -y --no-install-recommends build-essential cmake libclang-dev libhwloc-dev pkg-config python3-pip

FROM compilers AS devel
ARG CUDA
RUN --mount=target=/tmp/context bash /tmp/context/install.sh devel "$CUDA"
ENV LIBRARY_PATH=/usr/local/cuda/lib64/stubs
