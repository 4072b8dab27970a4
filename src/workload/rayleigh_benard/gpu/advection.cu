// The pointwise work between the transforms of the advection. `cpu/advection.rs` does the same.
//
// `columns` is [row][field][own mode], and is transformed along z. After the exchange, `blocks` has
// [own row][field][that rank's mode] for each rank. `lines` is [pair][own row][POINTS], for x:
// two real fields go as one complex line, which cuFFT does in one pass where a real line takes three.

constexpr index GRID = OWN_ROWS * POINTS;

inline complex times_i(complex a) { return {-a.y, a.x}; }

inline complex conjugate(complex a) { return {a.x, -a.y}; }

inline complex twiddle(index n) {
  complex w;
  sincospi(0.5 * n / ROWS, &w.y, &w.x);
  return w;
}

// The first ranks take one mode more where they don't divide them.
inline index place_in_blocks(unsigned mode, unsigned row, unsigned field, unsigned fields) {
  constexpr unsigned fewer = ALL_MODES / RANKS, longer = ALL_MODES % RANKS * (fewer + 1);
  const bool is_longer = longer > 0 && mode < longer;
  const unsigned within = is_longer ? mode % (fewer + 1) : (mode - longer) % fewer;
  return (index)(mode - within) * OWN_ROWS * fields + (index)(row * fields + field) * (fewer + is_longer) + within;
}

// A thread for each parity of each column.
KERNEL __launch_bounds__(WARP) differentiate(const double* __restrict__ state, double* __restrict__ slopes) {
  __shared__ double ring[32][WARP];
  FOR_EACH(i, CARRIED * 2 * COLUMNS) {
    const index column = i / (2 * COLUMNS) * FIELD + i % COLUMNS;
    const int top = NZ - 1 - i / COLUMNS % 2;
    double slope = 0;
    const auto address = [&](int done, int) { return state + column + (top - 2 * done) * COLUMNS; };
    for_rows<1>(ring, HALF, address, [&](int done, const double* value) {
      const int n = top - 2 * done;
      slope += 2 * STRETCH * n * *value;
      // The last coefficient of a slope is zero.
      slopes[column + (n == 0 ? NZ - 1 : n - 1) * COLUMNS] = n == 0 ? 0 : n == 1 ? slope / 2 : slope;
    });
  }
}

// What the inverse FFT along z turns into the factors' values at the padded grid's rows.
KERNEL spread(const complex* __restrict__ state, const complex* __restrict__ slopes, complex* __restrict__ columns,
              double first_wave_number) {
  FOR_EACH(i, ROWS * MODES) {
    const index row = i / MODES, mode = i % MODES;
    const complex turn = row == 0 ? complex{1, 0} : 0.5 * twiddle(row);
    const auto of = [&](const complex* fields, int field) {
      const auto at = [&](index n) { return n < NZ ? fields[(field * NZ + n) * MODES + mode] : complex{0, 0}; };
      return times(turn, at(row) - times_i(at(ROWS - row)));
    };
    const double k = wave_number(mode, first_wave_number);
    const complex w = of(state, W), v = of(state, V);
    // In pairs of like size: (u, v), their slopes along x, those along z, and both slopes of T.
    const complex factors[FACTORS] = {-1.0 * times_i(w), v, k * w, k * times_i(v), -1.0 * times_i(of(slopes, W)),
                                      of(slopes, V), k * times_i(of(state, T)), of(slopes, T)};
#pragma unroll
    for (int f = 0; f < FACTORS; f++) columns[(row * FACTORS + f) * MODES + mode] = factors[f];
  }
}

KERNEL pad(const complex* __restrict__ blocks, complex* __restrict__ lines) {
  FOR_EACH(i, GRID) {
    const unsigned row = i / POINTS, at = i % POINTS, mode = min(at, unsigned(POINTS - at));
    complex values[FACTORS];
#pragma unroll
    for (int f = 0; f < FACTORS; f++) {
      values[f] = mode < ALL_MODES ? blocks[place_in_blocks(mode, row, f, FACTORS)] : complex{0, 0};
      if (mode != at) values[f] = conjugate(values[f]);
    }
#pragma unroll
    for (int f = 0; f < FACTORS; f += 2) lines[f / 2 * GRID + i] = values[f] + times_i(values[f + 1]);
  }
}

// The products for (u, v) and for T replace the first two pairs.
KERNEL multiply(complex* lines) {
  FOR_EACH(i, GRID) {
    const complex flow = lines[i], along_x = lines[GRID + i], along_z = lines[2 * GRID + i], of_t = lines[3 * GRID + i];
    lines[i] = flow.x * along_x + flow.y * along_z;
    lines[GRID + i] = {flow.x * of_t.x + flow.y * of_t.y, 0};
  }
}

// It parts the first pair again, and turns u into w.
KERNEL cut(const complex* __restrict__ lines, complex* __restrict__ blocks) {
  FOR_EACH(i, OWN_ROWS * ALL_MODES) {
    const unsigned row = i / ALL_MODES, mode = i % ALL_MODES;
    const complex* line = lines + row * POINTS;
    const complex own = line[mode], mirror = conjugate(line[(POINTS - mode) % POINTS]);
    const complex fields[CARRIED] = {0.5 * times_i(own + mirror), 0.5 * times_i(mirror - own), line[GRID + mode]};
#pragma unroll
    for (int field = 0; field < CARRIED; field++) blocks[place_in_blocks(mode, row, field, CARRIED)] = fields[field];
  }
}

// From the FFT along z to Chebyshev's coefficients.
KERNEL fit(const complex* __restrict__ columns, complex* __restrict__ advection) {
  FOR_EACH(i, NZ * MODES) {
    const index n = i / MODES, mode = i % MODES;
    const complex turn = twiddle(n), back = conjugate(turn);
#pragma unroll
    for (int field = 0; field < CARRIED; field++) {
      const auto at = [&](index row) { return columns[(row * CARRIED + field) * MODES + mode]; };
      advection[field * NZ * MODES + i] =
          -1.0 / (ROWS * POINTS) * (n == 0 ? at(0) : times(back, at(n)) + times(turn, at(ROWS - n)));
    }
  }
}
