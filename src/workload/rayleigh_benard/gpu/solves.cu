// The banded solves of all of a rank's nodes and modes at once. `banded.rs` has the method.
//
// A system has blocks of B unknowns. The first E have walls, and only their equations have a right side.
// Its factors are [node][parity][m][entry][mode], and `changes` is the sums of this rank's nodes.

constexpr index SYSTEMS = OWN_NODES * 2 * MODES;

// Of each m: the first E columns of `inverse` and of `lower`, then both of `upper`.
template <int B, int E> constexpr int DOWN = 2 * B * E;
template <int B, int E> constexpr int ENTRIES = DOWN<B, E> + 2 * B * B;

struct Steps {
  double of[OWN_NODES];
};

template <int B> struct Block {
  double at[B][B];
};

#define FOR_BLOCK(row, column, columns) \
  _Pragma("unroll") for (int row = 0; row < B; row++) _Pragma("unroll") for (int column = 0; column < (columns); column++)

// sum + sign a b
template <int B> inline Block<B> add_product(Block<B> sum, double sign, const Block<B>& a, const Block<B>& b) {
  FOR_BLOCK(row, column, B) {
#pragma unroll
    for (int j = 0; j < B; j++) sum.at[row][column] += sign * a.at[row][j] * b.at[j][column];
  }
  return sum;
}

template <int B> inline Block<B> invert(const Block<B>& a) {
  Block<B> inverse;
  FOR_BLOCK(row, column, B) {
    const auto at = [&](int down, int right) { return a.at[(row + down) % B][(column + right) % B]; };
    inverse.at[column][row] = B == 1 ? 1 : at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  }
  const double scale = 1 / add_product<B>({}, 1, a, inverse).at[0][0];
  FOR_BLOCK(row, column, B) inverse.at[row][column] *= scale;
  return inverse;
}

// `systems` is as in `operators.rs`.
template <int B, int E>
inline void factor(const double* __restrict__ systems, double* __restrict__ factors, double first_wave_number, const Steps& steps) {
  FOR_EACH(i, SYSTEMS) {
    const double k = wave_number(i % MODES, first_wave_number), step = steps.of[i / (2 * MODES)];
    const double* parts = systems + (2 * (k != 0) + i / MODES % 2) * HALF * BANDS * B * B * TERMS;
    double* to = factors + i / MODES * HALF * ENTRIES<B, E> * MODES + i % MODES;
    Block<B> above[2] = {};
    for (index m = 0; m < HALF; m++) {
      Block<B> bands[BANDS];
#pragma unroll
      for (int band = 0; band < BANDS; band++) {
        FOR_BLOCK(row, column, B) {
          bands[band].at[row][column] = parts[0] + k * parts[1] + step * (parts[2] + k * k * parts[3]);
          parts += TERMS;
        }
      }
      const Block<B> inverse = invert(add_product(bands[1], -1, bands[0], above[0]));
      const Block<B> lower = add_product<B>({}, 1, inverse, bands[0]);
      above[0] = add_product<B>({}, 1, inverse, add_product(bands[2], -1, bands[0], above[1]));
      above[1] = add_product<B>({}, 1, inverse, bands[3]);
      FOR_BLOCK(row, column, E) *to = inverse.at[row][column], to[MODES] = lower.at[row][column], to += 2 * MODES;
      FOR_BLOCK(row, column, B) *to = above[0].at[row][column], to[MODES] = above[1].at[row][column], to += 2 * MODES;
    }
  }
}

// A thread for one real column of one system. `x` points to each unknown's first coefficient of its parity.
template <int B, int E> inline void solve(const double* factors, double* const (&x)[B]) {
  constexpr index ROW = 2 * COLUMNS;
  constexpr int LOWER = DOWN<B, E>, UPPER = ENTRIES<B, E> - LOWER;
  __shared__ double ring[RING][WARP];
  const auto entry = [&](int m, int place) { return factors + ((index)m * ENTRIES<B, E> + place) * MODES; };

  double last[B] = {};
  const auto going_down = [&](int m, int place) { return place < LOWER ? entry(m, place) : x[place - LOWER] + m * ROW; };
  for_rows<LOWER + E>(ring, HALF, going_down, [&](int m, const double* f) {
    double y[B] = {};
    FOR_BLOCK(row, e, E) y[row] += f[2 * (row * E + e)] * f[LOWER + e];
    FOR_BLOCK(row, e, E) y[row] -= f[2 * (row * E + e) + 1] * last[e];
#pragma unroll
    for (int row = 0; row < B; row++) x[row][m * ROW] = last[row] = y[row];
  });

  double below[2][B] = {};
  const auto going_up = [&](int done, int place) {
    const int m = HALF - 1 - done;
    return place < UPPER ? entry(m, LOWER + place) : x[place - UPPER] + m * ROW;
  };
  for_rows<UPPER + B>(ring, HALF, going_up, [&](int done, double* f) {
    const int m = HALF - 1 - done;
    double* y = f + UPPER;
    FOR_BLOCK(row, column, B) y[row] -= f[2 * (row * B + column) + 1] * below[1][column];
    FOR_BLOCK(row, column, B) y[row] -= f[2 * (row * B + column)] * below[0][column];
#pragma unroll
    for (int row = 0; row < B; row++) {
      // From the weights of T(n+2) - T(n) to coefficients.
      if (row >= E) x[row][m * ROW] = y[row];
      else if (done > 0) x[row][(m + 1) * ROW] = y[row] - below[0][row];
      below[1][row] = below[0][row], below[0][row] = y[row];
    }
  });
#pragma unroll
  for (int e = 0; e < E; e++) *x[e] = -below[0][e];
}

// One thread's share of the solves.
struct Column {
  index node, parity, column;

  Column(index i) : node(i / (2 * COLUMNS)), parity(i / COLUMNS % 2), column(i % COLUMNS) {}
  template <int B, int E> const double* factors(const double* all) const {
    return all + (2 * node + parity) * HALF * ENTRIES<B, E> * MODES + column / 2;
  }
  // w and p have the other parity than v and T.
  double* in(double* fields, int count, int field, bool is_other) const {
    return fields + (node * count + field) * FIELD + (parity ^ is_other) * COLUMNS + column;
  }
};

KERNEL factor_heat(const double* systems, double* factors, double first_wave_number, Steps steps) {
  factor<1, 1>(systems, factors, first_wave_number, steps);
}

KERNEL factor_flow(const double* systems, double* factors, double first_wave_number, Steps steps) {
  factor<3, 2>(systems, factors, first_wave_number, steps);
}

KERNEL __launch_bounds__(WARP) solve_heat(const double* factors, double* changes) {
  FOR_EACH(i, 2 * SYSTEMS) {
    const Column own(i);
    solve<1, 1>(own.factors<1, 1>(factors), {own.in(changes, CARRIED, T, false)});
  }
}

// T's change lifts the fluid.
KERNEL add_buoyancy(double* changes, Steps steps) {
  FOR_EACH(i, OWN_NODES * FIELD) {
    const index node = i / FIELD, n = i % FIELD / COLUMNS;
    double* at = changes + node * CARRIED * FIELD + i % FIELD;
    if (has_equation(n) && FIRST_MODE + i % COLUMNS / 2 > 0) at[V * FIELD] += steps.of[node] * ToC2(n)(at + T * FIELD);
  }
}

KERNEL __launch_bounds__(WARP) solve_flow(const double* factors, double* changes, double* pressures) {
  FOR_EACH(i, 2 * SYSTEMS) {
    const Column own(i);
    solve<3, 2>(own.factors<3, 2>(factors),
                   {own.in(changes, CARRIED, W, true), own.in(changes, CARRIED, V, false), own.in(pressures, 1, 0, true)});
  }
}

// In the first sweep, each node's last value is the step's start, which follows their states.
KERNEL update(double* states, const double* __restrict__ changes, const double* __restrict__ pressures, index is_first, Steps steps) {
  FOR_EACH(i, OWN_NODES * FIELD) {
    const index node = i / FIELD, at = i % FIELD;
    double values[FIELDS];
#pragma unroll
    for (int field = 0; field < FIELDS; field++) {
      const double change = field == P ? pressures[i] / steps.of[node] : changes[(node * CARRIED + field) * FIELD + at];
      values[field] = states[((is_first ? OWN_NODES : node) * FIELDS + field) * FIELD + at] + change;
    }
#pragma unroll
    for (int field = 0; field < FIELDS; field++) states[(node * FIELDS + field) * FIELD + at] = values[field];
  }
}
