#!/bin/bash
# Gives the image CUDA's version header, and what the real image has that the recipe must remove.
set -euo pipefail
IFS=. read -r major minor _ <<<"$1"
mkdir -p /usr/local/cuda/include /opt/hpcx
echo "#define CUDART_VERSION  $((major * 1000 + minor * 10))" >/usr/local/cuda/include/cuda_runtime_api.h

package() {
    mkdir -p "/tmp/$1/DEBIAN" "/tmp/$1$2"
    cc -shared -x c /dev/null -Wl,-soname,"$3" -o "/tmp/$1$2/$3"
    printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: stand-in\n' "$1" >"/tmp/$1/DEBIAN/control"
    dpkg-deb --build "/tmp/$1" "/tmp/$1.deb"
    dpkg --install "/tmp/$1.deb"
    rm -r "/tmp/$1" "/tmp/$1.deb"
}
package libnccl2 /usr/lib/x86_64-linux-gnu libnccl.so.2
package "cuda-compat-$major-$minor" /usr/local/cuda/compat libcuda.so.1
apt-mark hold libnccl2
