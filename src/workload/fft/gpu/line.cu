// The transform of one line whose length is a power of two, within a block.
//
// A line of N points belongs to N / HELD threads. Thread t holds the points t + k N / HELD in
// registers, both before and after; between Stockham's stages they change hands in shared memory.

// Of k 64ths of a turn, for k up to 32.
inline constexpr real cosine(int k) {
  constexpr double quarter[] = {
      1.0, 0.9951847266721969, 0.9807852804032304, 0.9569403357322088, 0.9238795325112867, 0.881921264348355,
      0.8314696123025452, 0.773010453362737, 0.7071067811865476, 0.6343932841636455, 0.5555702330196023,
      0.4713967368259978, 0.38268343236508984, 0.29028467725446233, 0.19509032201612833, 0.09801714032956077, 0.0};
  return k <= 16 ? quarter[k] : -quarter[32 - k];
}
inline constexpr real sine(int k) { return cosine(k < 16 ? 16 - k : k - 16); }

template <int R> inline void dft(complex (&v)[R]) {
  if constexpr (R > 1) {
    complex even[R / 2], odd[R / 2];
#pragma unroll
    for (int k = 0; k < R / 2; k++) even[k] = v[2 * k], odd[k] = v[2 * k + 1];
    dft(even);
    dft(odd);
#pragma unroll
    for (int k = 0; k < R / 2; k++) {
      const int angle = k * 64 / R;
      const complex a = even[k], b = angle == 16 ? complex{odd[k].y, -odd[k].x} : odd[k];
      if (angle % 16 == 0) {
        v[k] = a + b, v[k + R / 2] = a - b;
      } else {
        // Six fused multiply-adds, where the plain form has eight operations.
        const real c = cosine(angle), s = sine(angle);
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

// Pairs of real points go through a complex transform of half the length, N. This turns its result
// into the first N of the real line's spectrum, or the other way. `last` is the spectrum's point N.
template <int N, int HELD, bool IS_INVERSE>
inline void untangle(complex (&v)[HELD], complex& last, unsigned t, complex* room) {
  constexpr int PEERS = N / HELD;
  if (!IS_INVERSE) __syncthreads();
#pragma unroll
  for (int k = 0; k < HELD; k++) room[t + k * PEERS] = v[k];
  if (t == 0) room[N] = IS_INVERSE ? last : v[0];
  last = {v[0].x - v[0].y, 0};
  __syncthreads();
  const complex own_root = root(t * real(IS_INVERSE ? 1.0 / N : -1.0 / N));
#pragma unroll
  for (int k = 0; k < HELD; k++) {
    const int angle = k * 32 / HELD;
    const complex w = times(own_root, complex{cosine(angle), IS_INVERSE ? sine(angle) : -sine(angle)});
    const complex mirror = room[N - t - k * PEERS], sum = {v[k].x + mirror.x, v[k].y - mirror.y};
    const complex odd = times(w, complex{v[k].x - mirror.x, v[k].y + mirror.y});
    v[k] = IS_INVERSE ? sum + complex{-odd.y, odd.x} : real(0.5) * (sum + complex{odd.y, -odd.x});
  }
  if (IS_INVERSE) __syncthreads();
}

