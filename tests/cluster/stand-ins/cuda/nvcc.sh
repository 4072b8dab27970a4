#!/bin/bash
# A stand-in for nvcc: it only checks that it is asked for one architecture that this CUDA knows.
version=$(grep -o '[0-9]*$' /usr/local/cuda/include/cuda_runtime_api.h)
if [[ $# != 1 || ! $1 =~ ^-gencode=arch=compute_([0-9]+),code=sm_([0-9]+)$ ]] || ((BASH_REMATCH[2] >= 100 && version < 12080)); then
    echo "nvcc fatal   : Unsupported gpu architecture '$*'" >&2
    exit 1
fi
