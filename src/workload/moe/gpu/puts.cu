// The exchange over NVSHMEM. Only a signal says that data has arrived, since EFA keeps no order.
//
// A signal is set to the exchange's epoch and its sender's count of copies, so it is never cleared.
// A rank has SIGNALS of them for each sender: one for each slot, or one for all.
// `near` has, for each rank whose memory this GPU can write, the first slot there; null for the others.

inline uint64_t signal_of(index epoch, unsigned count) { return epoch << 32 | count; }

// Each rank starts with another peer, so that they don't all send to one at once.
inline unsigned peer_at(unsigned turn) { return (RANK + 1 + turn) % RANKS; }

// A block for each slot.
KERNEL __launch_bounds__(PUT_THREADS) put_each(const char* from, char* to, index copy_bytes, const unsigned* counts,
                                               uint64_t* signals, index epoch) {
  const unsigned peer = peer_at(blockIdx.x % RANKS), slot = blockIdx.x / RANKS, count = counts[peer];
  uint64_t* signal = signals + RANK * SIGNALS + slot;
  if (slot < count)
    nvshmemx_putmem_signal_nbi_block(to + (RANK * CAPACITY + slot) * copy_bytes,
                                     from + (peer * CAPACITY + slot) * copy_bytes, copy_bytes, signal,
                                     signal_of(epoch, count), NVSHMEM_SIGNAL_SET, peer);
  else if (slot == 0 && threadIdx.x == 0)
    nvshmemx_signal_op(signal, signal_of(epoch, 0), NVSHMEM_SIGNAL_SET, peer);
}

// A block for each rank.
KERNEL __launch_bounds__(PUT_THREADS) put_packed(const char* from, char* to, index copy_bytes, const unsigned* counts,
                                                 uint64_t* signals, index epoch, char* const* near) {
  const unsigned peer = peer_at(blockIdx.x), count = counts[peer];
  if (near[peer]) return;
  if (count > 0)
    nvshmemx_putmem_signal_nbi_block(to + RANK * CAPACITY * copy_bytes, from + peer * CAPACITY * copy_bytes,
                                     count * copy_bytes, signals + RANK, signal_of(epoch, count), NVSHMEM_SIGNAL_SET,
                                     peer);
  else if (threadIdx.x == 0)
    nvshmemx_signal_op(signals + RANK, signal_of(epoch, 0), NVSHMEM_SIGNAL_SET, peer);
}

// A block for each slot. Over NVLink a put is a copy by one block, which would be far too slow for all of them.
KERNEL store_near(const uint4* __restrict__ from, index copy_bytes, const unsigned* counts, uint4* const* near) {
  const unsigned peer = peer_at(blockIdx.x % RANKS), slot = blockIdx.x / RANKS, vectors = copy_bytes / 16;
  if (peer == RANK || !near[peer] || slot >= counts[peer]) return;
  uint4* to = near[peer] + (index)slot * vectors;
#pragma unroll 4
  for (unsigned at = threadIdx.x; at < vectors; at += blockDim.x) to[at] = from[(peer * CAPACITY + slot) * vectors + at];
}

inline bool await(const volatile uint64_t* signal, index epoch, index deadline) {
  for (unsigned tries = 1; *signal >> 32 != epoch; tries++)
    if (tries % 1024 == 0 && now() > deadline) return false;
  return true;
}

// Signals the near ranks, whose copies an earlier kernel has stored, and then waits for every rank's.
// The blocks must be few enough to run all at once. `late` marks each rank that was waited for in vain.
KERNEL __launch_bounds__(PUT_THREADS) await_all(const unsigned* sent, unsigned* received, uint64_t* signals, index epoch,
                                                char* const* near, index timeout, unsigned* late) {
  FOR_EACH(peer, SIGNALS_NEAR ? RANKS : 0) {
    if (!near[peer]) continue;
    __threadfence_system();
    nvshmemx_signal_op(signals + RANK, signal_of(epoch, sent[peer]), NVSHMEM_SIGNAL_SET, peer);
  }
  const index deadline = now() + timeout;
  for (unsigned source = blockIdx.x; source < RANKS; source += gridDim.x) {
    uint64_t* first = signals + source * SIGNALS;
    bool has_come = await(first, epoch, deadline);
    const unsigned count = has_come ? min((unsigned)*(volatile uint64_t*)first, (unsigned)CAPACITY) : 0;
#pragma unroll 1
    for (unsigned slot = threadIdx.x; slot < min(count, (unsigned)SIGNALS); slot += blockDim.x)
      has_come &= await(first + slot, epoch, deadline);
    has_come = __syncthreads_and(has_come);
    if (threadIdx.x != 0) continue;
    // NVSHMEM's own wait has no time-out, but only it makes what the network wrote visible. It returns at once now.
    if (has_come) nvshmem_signal_wait_until(first, NVSHMEM_CMP_GE, signal_of(epoch, 0));
    else late[source] = 1;
    received[source] = has_come ? count : 0;
  }
}
