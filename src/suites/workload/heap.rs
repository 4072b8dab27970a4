//! The size of NVSHMEM's heap for a workload.

use crate::suites::benchmark::Invocation;

const DEFAULT_HEAP: u64 = 1 << 30;
/// For signals, and for NVSHMEM's own use.
const RESERVE: u64 = 32 << 20;

/// With room for so many bytes. It has no effect where NVSHMEM grows its heap as needed.
pub fn with_heap(mut invocation: Invocation, bytes: u64) -> Invocation {
    if bytes + RESERVE > DEFAULT_HEAP {
        invocation.env.insert("NVSHMEM_SYMMETRIC_SIZE".to_owned(), (bytes + RESERVE).to_string());
    }
    invocation.using(&["nvshmem"])
}
