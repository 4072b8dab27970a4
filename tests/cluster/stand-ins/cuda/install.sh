#!/bin/bash
# install.sh runtime|devel X.Y: lays out the toolkit as NVIDIA's image does, with what the recipe must remove.
set -euo pipefail
toolkit=${0%/*}/toolkit home=/usr/local/cuda-$2 target=targets/x86_64-linux
mkdir -p "$home/$target/lib" /opt/hpcx
ln -s "$home" /etc/alternatives/cuda
ln -s /etc/alternatives/cuda /usr/local/cuda
ln -s $target/lib "$home/lib64"
cp -a "$toolkit/$target"/lib/libcudart.so.* "$home/$target/lib"
if [[ $1 == devel ]]; then
    cp -a "$toolkit"/{bin,nvvm,targets} "$home"
    ln -s $target/include "$home/include"
    # conda-forge's nvcc looks for it here.
    ln -s ../../nvvm "$home/$target/nvvm"
fi
echo "$home/$target/lib" >/etc/ld.so.conf.d/000_cuda.conf

# package NAME FILE: any library will do for one that is only there to be removed.
package() {
    install -D "$home/lib64/libcudart.so.${version%.*}" "/tmp/$1$2"
    mkdir "/tmp/$1/DEBIAN"
    printf 'Package: %s\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: stand-in\n' "$1" >"/tmp/$1/DEBIAN/control"
    dpkg-deb --build "/tmp/$1" "/tmp/$1.deb"
    dpkg --install "/tmp/$1.deb"
    rm -r "/tmp/$1" "/tmp/$1.deb"
}
version=$2
package libnccl2 /usr/lib/x86_64-linux-gnu/libnccl.so.2
package "cuda-compat-${version/./-}" "$home/compat/libcuda.so.1"
apt-mark hold libnccl2
ldconfig
