// Preloaded, it makes rank 1 lose every broadcast, as a faulty MPI might.
#include <mpi.h>
#include <stdlib.h>

int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm group) {
    int rank, bytes;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Type_size(type, &bytes);
    void* lost = calloc(count, bytes);
    int status = PMPI_Bcast(rank == 1 ? lost : buffer, count, type, root, group);
    free(lost);
    return status;
}
