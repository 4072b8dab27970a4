// A rank's fields are [field][n][mode], so that a warp's threads take neighbouring modes. No linear
// term mixes real and imaginary parts, so there each mode is two real columns.

constexpr index COLUMNS = 2 * MODES, FIELD = NZ * COLUMNS, HALF = NZ / 2;
constexpr int W = 0, V = 1, T = 2, P = 3;
constexpr double STRETCH = 2;

inline double wave_number(index own_mode, double first_wave_number) { return (FIRST_MODE + own_mode) * first_wave_number; }

// The numbers that each thread has in shared memory: eight rows of the widest recurrence.
constexpr int RING = 8 * 21;

#if __CUDA_ARCH__ >= 800
inline void start_copy(const double* from, double* to) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(unsigned(__cvta_generic_to_shared(to))), "l"(from) : "memory");
}
inline void end_copies() { asm volatile("cp.async.commit_group;"); }
// Until no more than the last LEFT groups are under way.
template <int LEFT> inline void await_copies() { asm volatile("cp.async.wait_group %0;" ::"n"(LEFT) : "memory"); }
#else
inline void start_copy(const double* from, double* to) { *to = *from; }
inline void end_copies() {}
template <int LEFT> inline void await_copies() {}
#endif

// A recurrence along z has too few threads to hide the memory's latency. So each thread has the copies of
// its next rows on their way to shared memory. `address` gives each of a row's COUNT numbers.
template <int COUNT, class Address, class Use> inline void for_rows(double (*ring)[WARP], int rows, Address address, Use use) {
  constexpr int AHEAD = RING / COUNT < 32 ? RING / COUNT : 32;
  const auto slot = [&](int row, int place) { return &ring[unsigned(row) % AHEAD * COUNT + place][threadIdx.x]; };
  const auto fetch = [&](int row) {
#pragma unroll
    for (int place = 0; place < COUNT; place++) {
      if (row < rows) start_copy(address(row, place), slot(row, place));
    }
    end_copies();
  };
  for (int row = 0; row < AHEAD - 1; row++) fetch(row);
#pragma unroll 2
  for (int row = 0; row < rows; row++) {
    fetch(row + AHEAD - 1);
    await_copies<AHEAD - 1>();
    double values[COUNT];
#pragma unroll
    for (int place = 0; place < COUNT; place++) values[place] = *slot(row, place);
    use(row, values);
  }
}

