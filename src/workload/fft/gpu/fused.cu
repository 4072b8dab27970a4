// Complex transforms for sides that are powers of two, in two trips through GPU memory where cuFFT
// makes three: Z and Y share one kernel, and what lies between them stays in the L2 cache.
//
// A line of N points belongs to N / HELD threads. Thread t holds the points t + k N / HELD in
// registers, both before and after; between Stockham's stages they change hands in shared memory.

extern __shared__ complex shared[];

// Of k 32nds of a turn, for k up to 16.
inline constexpr real cosine(int k) {
  constexpr double quarter[] = {1.0, 0.98078528040323044913, 0.92387953251128675613,
                                0.83146961230254523708, 0.70710678118654752440, 0.55557023301960222474,
                                0.38268343236508977173, 0.19509032201612826785, 0.0};
  return k <= 8 ? quarter[k] : -quarter[16 - k];
}

template <int R> inline void dft(complex (&v)[R]) {
  if constexpr (R > 1) {
    complex even[R / 2], odd[R / 2];
#pragma unroll
    for (int k = 0; k < R / 2; k++) even[k] = v[2 * k], odd[k] = v[2 * k + 1];
    dft(even);
    dft(odd);
#pragma unroll
    for (int k = 0; k < R / 2; k++) {
      const int angle = k * 32 / R;
      const complex a = even[k], b = angle == 8 ? complex{odd[k].y, -odd[k].x} : odd[k];
      if (angle % 8 == 0) {
        v[k] = a + b, v[k + R / 2] = a - b;
      } else {
        // Six fused multiply-adds, where the plain form has eight operations.
        const real c = cosine(angle), s = cosine(angle < 8 ? 8 - angle : angle - 8);
        v[k] = {a.x + c * b.x + s * b.y, a.y + c * b.y - s * b.x};
        v[k + R / 2] = {fma(real(2), a.x, -v[k].x), fma(real(2), a.y, -v[k].y)};
      }
    }
  }
}

inline float2 root(float half_turns) { float2 w; sincospif(half_turns, &w.y, &w.x); return w; }
inline double2 root(double half_turns) { double2 w; sincospi(half_turns, &w.y, &w.x); return w; }

// Multiplies v[r] by the root to the power r. Powers go in fours, so that rounding can't pile up.
template <int R> inline void twiddle(complex (&v)[R], real half_turns) {
  const complex one = root(half_turns), two = times(one, one), four = root(4 * half_turns);
  const complex low[] = {one, two, times(one, two)};
  complex high = four;
#pragma unroll
  for (int r = 1; r < R; r++) {
    if (r % 4 == 0 && r > 4) high = times(high, four);
    v[r] = times(v[r], r < 4 ? low[r - 1] : r % 4 == 0 ? high : times(high, low[r % 4 - 1]));
  }
}

// DONE is the length of the transforms that are finished. The line's points lie STEP apart in `room`.
template <int N, int HELD, int STEP, int DONE = 1>
inline void stages(complex (&v)[HELD], unsigned t, complex* room) {
  constexpr int R = N / DONE < HELD ? N / DONE : HELD, BUTTERFLIES = HELD / R, PEERS = N / HELD;
  // A gap after every HELD points keeps a warp's accesses in different banks.
  const auto place = [&](unsigned point) { return room + (point + point / HELD) * STEP; };
  if (DONE > 1 && DONE * R < N) __syncthreads();
#pragma unroll
  for (int b = 0; b < BUTTERFLIES; b++) {
    const unsigned butterfly = t + b * PEERS, phase = butterfly % DONE;
    complex w[R];
#pragma unroll
    for (int r = 0; r < R; r++) w[r] = v[b + r * BUTTERFLIES];
    if (DONE > 1) twiddle(w, phase * real(-2.0 / (DONE * R)));
    dft(w);
#pragma unroll
    for (int r = 0; r < R; r++) {
      (DONE * R < N ? *place((butterfly - phase) * R + phase + r * DONE) : v[b + r * BUTTERFLIES]) = w[r];
    }
  }
  if constexpr (DONE * R < N) {
    __syncthreads();
#pragma unroll
    for (int k = 0; k < HELD; k++) v[k] = *place(t + k * PEERS);
    stages<N, HELD, STEP, DONE * R>(v, t, room);
  }
}

// The inverse is the forward transform with the real and imaginary parts swapped before and after.
template <bool IS_INVERSE> inline complex oriented(complex v) { return IS_INVERSE ? complex{v.y, v.x} : v; }

// `from` and `to` give the address of a point of the line. Loads pass by L1, which could be stale.
template <int N, int HELD, int STEP, bool IS_INVERSE, bool IS_LAST, class From, class To>
inline void transform(unsigned t, complex* room, From from, To to) {
  complex v[HELD];
#pragma unroll
  for (int k = 0; k < HELD; k++) v[k] = oriented<IS_INVERSE>(__ldcg(from(t + k * (N / HELD))));
  stages<N, HELD, STEP>(v, t, room);
#pragma unroll
  for (int k = 0; k < HELD; k++) {
    if (IS_LAST) __stcs(to(t + k * (N / HELD)), oriented<IS_INVERSE>(v[k]));
    else __stcg(to(t + k * (N / HELD)), oriented<IS_INVERSE>(v[k]));
  }
}

constexpr unsigned Z_LINES = YZ_THREADS / (NZ / Z_HELD), Z_TILES = NY / Z_LINES;
constexpr unsigned Y_LINES = YZ_THREADS / (NY / Y_HELD), Y_TILES = NZ / Y_LINES;
constexpr unsigned X_LINES = X_THREADS / (NX / X_HELD);

// Forward, from the slab to the packed buffer. Inverse, within the slab.
template <bool IS_INVERSE> inline void z_tile(complex* slab, complex* packed, unsigned x, unsigned tile) {
  constexpr unsigned PEERS = NZ / Z_HELD;
  const unsigned line = threadIdx.x / PEERS, y = tile * Z_LINES + line;
  complex *from = slab + (x * NY + y) * NZ, *to = IS_INVERSE ? from : packed + packed_row(x, y) * NZ;
  transform<NZ, Z_HELD, 1, IS_INVERSE, IS_INVERSE>(threadIdx.x % PEERS, shared + line * (NZ + PEERS),
      [&](unsigned z) { return from + z; }, [&](unsigned z) { return to + z; });
}

// Forward, within the packed buffer. Inverse, from there to the slab.
template <bool IS_INVERSE> inline void y_tile(complex* slab, complex* packed, unsigned x, unsigned tile) {
  const unsigned line = threadIdx.x % Y_LINES, z = tile * Y_LINES + line;
  const auto in_packed = [&](unsigned y) { return packed + z + packed_row(x, y) * NZ; };
  transform<NY, Y_HELD, Y_LINES, IS_INVERSE, !IS_INVERSE>(threadIdx.x / Y_LINES, shared + line, in_packed,
      [&](unsigned y) { return IS_INVERSE ? slab + z + (x * NY + y) * NZ : in_packed(y); });
}

// The tiles of a plane's first pass are followed by those of the second pass over the plane LAG before
// it, which wait until that plane's count of tiles shows its first pass done. CUDA may start blocks in
// any order, so each takes the next tile by a ticket: it then waits only for blocks that have started.
template <bool IS_INVERSE>
inline void planes_yz(complex* slab, complex* packed, unsigned first, unsigned planes, unsigned* next_ticket, unsigned* counts) {
  constexpr unsigned TILES = Y_TILES + Z_TILES, EARLY = IS_INVERSE ? Y_TILES : Z_TILES;
  __shared__ unsigned ticket;
  // The last block takes it back to zero, for the next launch.
  if (threadIdx.x == 0) ticket = atomicInc(next_ticket, gridDim.x - 1);
  __syncthreads();
  const bool is_early = ticket % TILES < EARLY;
  const unsigned tile = ticket % TILES - (is_early ? 0 : EARLY);
  const unsigned plane = ticket / TILES - (is_early ? 0 : LAG);
  if (plane >= planes) return;
  // The last tile takes the count back to zero, for the next launch.
  const auto count_tile = [&] { atomicInc(counts + plane, TILES - 1); };
  if (!is_early) {
    if (threadIdx.x == 0) {
      unsigned count;
      do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(count) : "l"(counts + plane) : "memory");
      while (count < EARLY);
      count_tile();
    }
    __syncthreads();
  }
  if (is_early == IS_INVERSE) y_tile<IS_INVERSE>(slab, packed, first + plane, tile);
  else z_tile<IS_INVERSE>(slab, packed, first + plane, tile);
  if (is_early) {
    __syncthreads();
    if (threadIdx.x == 0) __threadfence(), count_tile();
  }
}

// A Y slab is NX rows of WIDTH.
template <bool IS_INVERSE> inline void columns_x(complex* slab) {
  const unsigned line = threadIdx.x % X_LINES;
  const auto point = [&](unsigned x) { return slab + (index)blockIdx.x * X_LINES + line + x * WIDTH; };
  transform<NX, X_HELD, X_LINES, IS_INVERSE, false>(threadIdx.x / X_LINES, shared + line, point, point);
}

KERNEL __launch_bounds__(YZ_THREADS, YZ_BLOCKS) forward_yz(complex* slab, complex* packed, index first, index planes, unsigned* next_ticket, unsigned* counts) {
  planes_yz<false>(slab, packed, first, planes, next_ticket, counts);
}
KERNEL __launch_bounds__(YZ_THREADS, YZ_BLOCKS) inverse_yz(complex* slab, complex* packed, index first, index planes, unsigned* next_ticket, unsigned* counts) {
  planes_yz<true>(slab, packed, first, planes, next_ticket, counts);
}
KERNEL __launch_bounds__(X_THREADS, X_BLOCKS) forward_x(complex* slab) { columns_x<false>(slab); }
KERNEL __launch_bounds__(X_THREADS, X_BLOCKS) inverse_x(complex* slab) { columns_x<true>(slab); }
