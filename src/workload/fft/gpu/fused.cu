// Transforms for sides that are powers of two, in two trips through GPU memory where cuFFT makes
// three: Z and Y share one kernel, and what lies between them stays in the L2 cache.

extern __shared__ complex shared[];

// `from` gives the address of a point of the line. Loads pass by L1, which could be stale.
template <int N, int HELD, class From> inline void load(complex (&v)[HELD], unsigned t, From from) {
  __builtin_assume(t < N / HELD);
#pragma unroll
  for (int k = 0; k < HELD; k++) v[k] = __ldcg(from(t + k * (N / HELD)));
}

template <int N, bool IS_LAST, int HELD, class To> inline void store(const complex (&v)[HELD], unsigned t, To to) {
  __builtin_assume(t < N / HELD);
#pragma unroll
  for (int k = 0; k < HELD; k++) IS_LAST ? __stcs(to(t + k * (N / HELD)), v[k]) : __stcg(to(t + k * (N / HELD)), v[k]);
}

template <int N, int STEP, bool IS_INVERSE, int HELD> inline void transform(complex (&v)[HELD], unsigned t, complex* room) {
#pragma unroll
  for (int k = 0; k < HELD; k++) v[k] = oriented<IS_INVERSE>(v[k]);
  stages<N, HELD, STEP>(v, t, room);
#pragma unroll
  for (int k = 0; k < HELD; k++) v[k] = oriented<IS_INVERSE>(v[k]);
}

// A real line has one point more in its spectrum than its complex transform has.
constexpr unsigned Z_POINTS = NZ - IS_REAL;
constexpr unsigned Z_LINES = YZ_THREADS / (Z_POINTS / Z_HELD), Z_TILES = NY / Z_LINES;
constexpr unsigned Y_LINES = YZ_THREADS / (NY / Y_HELD), Y_TILES = (NZ + Y_LINES - 1) / Y_LINES;
constexpr unsigned X_LINES = X_THREADS / (NX / X_HELD);

// Forward, from the slab to the staging blocks. Inverse, within the slab.
template <bool IS_INVERSE> inline void z_tile(complex* slab, Blocks staging, unsigned x, unsigned tile) {
  constexpr unsigned PEERS = Z_POINTS / Z_HELD;
  const unsigned line = threadIdx.x / PEERS, t = threadIdx.x % PEERS, y = tile * Z_LINES + line;
  complex *from = slab + (x * NY + y) * NZ, *to = IS_INVERSE ? from : row_in(staging, x, y);
  complex v[Z_HELD], last = {}, *room = shared + line * (Z_POINTS + PEERS);
  load<Z_POINTS>(v, t, [&](unsigned z) { return from + z; });
  if (IS_REAL && IS_INVERSE) {
    if (t == 0) last = __ldcg(from + Z_POINTS);
    untangle<Z_POINTS, Z_HELD, true>(v, last, t, room);
  }
  transform<Z_POINTS, 1, IS_INVERSE>(v, t, room);
  if (IS_REAL && !IS_INVERSE) {
    untangle<Z_POINTS, Z_HELD, false>(v, last, t, room);
    if (t == 0) __stcg(to + Z_POINTS, last);
  }
  store<Z_POINTS, IS_INVERSE>(v, t, [&](unsigned z) { return to + z; });
}

// Forward, from the staging blocks to `blocks`. Inverse, from `blocks` to the slab.
template <bool IS_INVERSE> inline void y_tile(complex* slab, Blocks staging, Blocks blocks, unsigned x, unsigned tile) {
  const unsigned line = threadIdx.x % Y_LINES, t = threadIdx.x / Y_LINES, z = tile * Y_LINES + line;
  // A thread past the edge still takes part in the block's barriers.
  const bool is_inside = !IS_REAL || z < NZ;
  complex v[Y_HELD] = {};
  if (is_inside) load<NY>(v, t, [&](unsigned y) { return row_in(IS_INVERSE ? blocks : staging, x, y) + z; });
  transform<NY, Y_LINES, IS_INVERSE>(v, t, shared + line);
  const auto to = [&](unsigned y) { return (IS_INVERSE ? slab + (x * NY + y) * NZ : row_in(blocks, x, y)) + z; };
  if (is_inside) store<NY, !IS_INVERSE>(v, t, to);
}

// The tiles of a plane's first pass are followed by those of the second pass over the plane LAG before
// it, which wait until that plane's count of tiles shows its first pass done. CUDA may start blocks in
// any order, so each takes the next tile by a ticket: it then waits only for blocks that have started.
template <bool IS_INVERSE>
inline void planes_yz(complex* slab, Blocks staging, Blocks blocks, unsigned first, unsigned planes, unsigned* next_ticket, unsigned* counts) {
  constexpr unsigned TILES = Y_TILES + Z_TILES, EARLY = IS_INVERSE ? Y_TILES : Z_TILES;
  __shared__ unsigned ticket;
  // The last block takes it back to zero, for the next launch.
  if (threadIdx.x == 0) ticket = atomicInc(next_ticket, gridDim.x - 1);
  __syncthreads();
  const bool is_early = ticket % TILES < EARLY;
  const unsigned tile = ticket % TILES - (is_early ? 0 : EARLY);
  const unsigned plane = ticket / TILES - (is_early ? 0 : LAG);
  if (plane >= planes) return;
  if (!is_early) {
    if (threadIdx.x == 0) {
      unsigned count;
      do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(count) : "l"(counts + plane) : "memory");
      while (count < EARLY);
      // The last tile takes the count back to zero, for the next launch.
      atomicInc(counts + plane, TILES - 1);
    }
    __syncthreads();
  }
  if (is_early == IS_INVERSE) y_tile<IS_INVERSE>(slab, staging, blocks, first + plane, tile);
  else z_tile<IS_INVERSE>(slab, staging, first + plane, tile);
  if (is_early) {
    __syncthreads();
    if (threadIdx.x == 0) asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(counts + plane) : "memory");
  }
}

// Forward, within the Y slab. Inverse, from there to `blocks`.
template <bool IS_INVERSE> inline void columns_x(complex* slab, Blocks blocks) {
  const unsigned line = threadIdx.x % X_LINES, t = threadIdx.x / X_LINES;
  const index column = (index)blockIdx.x * X_LINES + line;
  const bool is_inside = WIDTH % X_LINES == 0 || column < WIDTH;
  const auto in_slab = [&](unsigned x) { return slab + column + x * WIDTH; };
  complex v[X_HELD] = {};
  if (is_inside) load<NX>(v, t, in_slab);
  transform<NX, X_LINES, IS_INVERSE>(v, t, shared + line);
  const auto to = [&](unsigned x) {
    const Share<NX> share(x);
    return IS_INVERSE ? block_of(blocks, share.rank) + column + share.within * WIDTH : in_slab(x);
  };
  if (is_inside) store<NX, false>(v, t, to);
}

#define OVER_YZ(name, IS_INVERSE)                                                                                    \
  KERNEL __launch_bounds__(YZ_THREADS, YZ_BLOCKS)                                                                    \
      name(complex* slab, Blocks staging, Blocks blocks, index first, index planes, unsigned* next_ticket, unsigned* counts) { \
    planes_yz<IS_INVERSE>(slab, staging, blocks, first, planes, next_ticket, counts);                                \
  }
OVER_YZ(forward_yz, false)
OVER_YZ(inverse_yz, true)
KERNEL __launch_bounds__(X_THREADS, X_BLOCKS) forward_x(complex* slab, Blocks blocks) { columns_x<false>(slab, blocks); }
KERNEL __launch_bounds__(X_THREADS, X_BLOCKS) inverse_x(complex* slab, Blocks blocks) { columns_x<true>(slab, blocks); }
