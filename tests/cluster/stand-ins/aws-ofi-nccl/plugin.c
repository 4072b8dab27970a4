#include <rdma/fabric.h>

const char banner[] = "NET/OFI Initializing aws-ofi-nccl " VERSION;

int find_providers(struct fi_info **providers) {
    return fi_getinfo(FI_VERSION(1, 18), NULL, NULL, 0, NULL, providers);
}
