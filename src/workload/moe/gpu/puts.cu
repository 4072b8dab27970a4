// The exchange over NVSHMEM. Only a signal says that data has arrived, since EFA keeps no order.
//
// A put holds up to PUT_COPIES copies, and has a signal of its own. That is set to the exchange's epoch
// and its sender's count of copies, so it is never cleared.
// `near` has, for each rank that gets stores in place of puts, the first slot there; null for the others.
// ORDER has the ranks in the order in which this one serves them.

constexpr index SIGNALS = (CAPACITY + PUT_COPIES - 1) / PUT_COPIES;
// Beside the count, in a signal that stands for all of its sender's copies.
constexpr unsigned IS_ALL = 1u << 31;

inline uint64_t signal_of(index epoch, unsigned count) { return epoch << 32 | count; }

// A block for each signal of each rank.
KERNEL __launch_bounds__(PUT_THREADS) put(const char* from, char* to, index copy_bytes, const unsigned* counts,
                                          uint64_t* signals, index epoch, char* const* near) {
  const unsigned peer = ORDER[blockIdx.x % RANKS], turn = blockIdx.x / RANKS, slot = turn * PUT_COPIES;
  const unsigned count = counts[peer];
  uint64_t* signal = signals + RANK * SIGNALS + turn;
  if (STORES_NEAR && near[peer]) return;
  if (slot < count)
    nvshmemx_putmem_signal_nbi_block(to + (RANK * CAPACITY + slot) * copy_bytes,
                                     from + (peer * CAPACITY + slot) * copy_bytes,
                                     min(count - slot, (unsigned)PUT_COPIES) * copy_bytes, signal,
                                     signal_of(epoch, count), NVSHMEM_SIGNAL_SET, peer);
  else if (slot == 0 && threadIdx.x == 0)
    nvshmemx_signal_op(signal, signal_of(epoch, 0), NVSHMEM_SIGNAL_SET, peer);
}

// A block for each slot. Over NVLink a put is a copy by one block, which is too slow for many copies.
KERNEL store_near(const uint4* __restrict__ from, index copy_bytes, const unsigned* counts, uint4* const* near) {
  const unsigned peer = (RANK + blockIdx.x) % RANKS, slot = blockIdx.x / RANKS, vectors = copy_bytes / 16;
  if (peer == RANK || !near[peer] || slot >= counts[peer]) return;
  uint4* to = near[peer] + (index)slot * vectors;
#pragma unroll 4
  for (unsigned at = threadIdx.x; at < vectors; at += blockDim.x) to[at] = from[(peer * CAPACITY + slot) * vectors + at];
}

// The signal once it is set, or 0 if it is late.
inline uint64_t await(const volatile uint64_t* signal, index epoch, index deadline) {
  for (unsigned tries = 1;; tries++) {
    const uint64_t value = *signal;
    if (value >> 32 == epoch) return value;
    if (tries % 1024 == 0 && now() > deadline) return 0;
  }
}

// Signals the near ranks, whose copies an earlier kernel has stored, and then waits for every rank's.
// The blocks must be few enough to run all at once. `late` marks each rank that was waited for in vain,
// and its last word has the epoch of that wait.
KERNEL __launch_bounds__(WAIT_THREADS) await_all(const unsigned* sent, unsigned* received, uint64_t* signals, index epoch,
                                                 char* const* near, index timeout, unsigned* late) {
  FOR_EACH(peer, STORES_NEAR ? RANKS : 0) {
    if (!near[peer]) continue;
    __threadfence_system();
    nvshmemx_signal_op(signals + RANK * SIGNALS, signal_of(epoch, IS_ALL | sent[peer]), NVSHMEM_SIGNAL_SET, peer);
  }
  // After one time-out the run is lost, and the host is to hear of it soon.
  if (late[RANKS] != 0 && late[RANKS] != epoch) return;
  const index deadline = now() + timeout;
  for (unsigned source = blockIdx.x; source < RANKS; source += gridDim.x) {
    uint64_t* first = signals + source * SIGNALS;
    const uint64_t said = await(first, epoch, deadline);
    const unsigned count = min((unsigned)said & ~IS_ALL, (unsigned)CAPACITY);
    bool has_come = said != 0;
#pragma unroll 1
    for (unsigned turn = 1 + threadIdx.x; !(said & IS_ALL) && turn * PUT_COPIES < count; turn += blockDim.x)
      has_come &= await(first + turn, epoch, deadline) != 0;
    has_come = __syncthreads_and(has_come);
    if (threadIdx.x != 0) continue;
    // NVSHMEM's own wait has no time-out, but only it makes what the network wrote visible. It returns at once now.
    if (has_come) nvshmem_signal_wait_until(first, NVSHMEM_CMP_GE, signal_of(epoch, 0));
    else late[source] = 1, late[RANKS] = epoch;
    received[source] = has_come ? count : 0;
  }
}
