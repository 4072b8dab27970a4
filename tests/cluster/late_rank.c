// Fails if a rank leaves a PMIx barrier, such as the one that ends MPI_Init, before the last has come.
#include <pmix.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    pmix_proc_t self;
    if (PMIx_Init(&self, NULL, 0) != PMIX_SUCCESS) return 2;
    if (self.rank == 1) {
        sleep(2);
        fclose(fopen("arrived", "w"));
    }
    if (PMIx_Fence(NULL, 0, NULL, 0) != PMIX_SUCCESS) return 2;
    int has_waited = access("arrived", F_OK) == 0;
    printf("rank %u %s\n", self.rank, has_waited ? "waited" : "left early");
    PMIx_Finalize(NULL, 0);
    return !has_waited;
}
