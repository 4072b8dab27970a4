# A stand-in for nvidia/cuda:X.Y.Z-devel. The recipes' packages are installed in advance, for speed.
FROM fabricbench-test-base
RUN apt-get update \
 && apt-get install -y --no-install-recommends build-essential cmake curl kmod libclang-dev libhwloc-dev \
      openssh-client pciutils pkg-config python3 xz-utils \
 && rm -rf /var/lib/apt/lists/*
# Rust must come from the recipe.
ENV PATH=/usr/local/cuda/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    CARGO_BUILD_BUILD_DIR=$CARGO_BUILD_BUILD_DIR-stand-in
COPY nvcc.sh /usr/local/cuda/bin/nvcc
COPY libcudart.so.12 /usr/local/cuda/lib64/
COPY install.sh /tmp/
ARG CUDA
RUN bash /tmp/install.sh "$CUDA"
