// NVSHMEM's point-to-point device API, whole from its headers, so that NVRTC needs no linker.
// NVIDIA has this switch for Numba and promises nothing of it, so each release must be tested.
#define __NVSHMEM_NUMBA_SUPPORT__

// Before 3.5, its headers use names of `std`, which NVRTC lacks.
#include <cuda/std/cstdint>
#include <cuda/std/type_traits>
namespace std {
using namespace cuda::std;
}

// IBGDA would need InfiniBand's headers. From 3.5, the switch above leaves it out.
#if __has_include(<non_abi/nvshmem_build_options.h>)
#include <non_abi/nvshmem_build_options.h>
#undef NVSHMEM_IBGDA_SUPPORT
#endif

// With the collectives of nvshmem.h, compiling takes twice as long.
#include <device/nvshmem_defines.h>
#include <device/nvshmemx_defines.h>

