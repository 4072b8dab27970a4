// It needs what nccl-tests needs: a kernel, MPI, NCCL, and from 2.28 on the headers of NCCL's device API.
#define OMPI_SKIP_MPICXX
#include <mpi.h>
#include <nccl.h>
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 28, 0)
#include <nccl_device.h>
#endif

__global__ void kernel() {}

int main(int argc, char **argv) {
    int version;
    MPI_Init(&argc, &argv);
    kernel<<<1, 1>>>();
    return ncclGetVersion(&version) != ncclSuccess || version != NCCL_VERSION_CODE || MPI_Finalize();
}
