// The solver's pointwise work; `solver.rs` says what each kernel is for. A state is the MODES of u's
// spectrum, then those of v's. `k2` holds the squared wave numbers along X, then Y, then Z.

constexpr index MODES = NX * ROWS * NZ;

// Those of the equations, and the spectrum of 1 at this rank's first mode.
struct Constants {
  double diffusion[2], feed, decay, one;
};

inline real squared_wave_number(const double* k2, index i) {
  return k2[i / (ROWS * NZ)] + k2[NX + i / NZ % ROWS] + k2[NX + ROWS + i % NZ];
}

KERNEL state_to_grids(const complex* __restrict__ state, complex* u, complex* v, double scale) {
  FOR_EACH(i, MODES) u[i] = real(scale) * state[i], v[i] = real(scale) * state[MODES + i];
}

// Each `complex` is two points of a real line.
KERNEL react(complex* u, const complex* v, index count) {
  FOR_EACH(i, count) u[i] = {u[i].x * v[i].x * v[i].x, u[i].y * v[i].y * v[i].y};
}

// It reads each state once, for all of the targets.
KERNEL integrate(complex* __restrict__ sums, const complex* start, const complex* states, index count, const double* k2,
                 Constants c, Weights w, index first_target, index end_target,
                 const complex* g0, const complex* g1, const complex* g2, const complex* g3) {
  const complex* reactions[] = {g0, g1, g2, g3};
  FOR_EACH(i, MODES) {
    const real squared = squared_wave_number(k2, i);
    const complex one = {i == 0 ? real(c.one) : 0, 0};
    complex u_sum[NODES], v_sum[NODES];
#pragma unroll
    for (int m = 0; m < NODES; m++) u_sum[m] = real(w.start[m]) * start[i], v_sum[m] = real(w.start[m]) * start[MODES + i];
#pragma unroll
    for (int j = 0; j < NODES; j++) {
      if (j >= count) break;
      const complex u = states[2 * j * MODES + i], v = states[(2 * j + 1) * MODES + i], reaction = reactions[j][i];
      const complex u_rate = real(c.feed) * (one - u) - reaction, v_rate = reaction - real(c.decay) * v;
#pragma unroll
      for (int m = 0; m < NODES; m++) {
        const real weight = w.quadrature[m][j], diffusion = (real(w.last_value[m][j] * w.implicit_step[m]) - weight) * squared;
        u_sum[m] = u_sum[m] + diffusion * real(c.diffusion[0]) * u + weight * u_rate;
        v_sum[m] = v_sum[m] + diffusion * real(c.diffusion[1]) * v + weight * v_rate;
      }
    }
#pragma unroll
    for (int m = 0; m < NODES; m++) {
      if (m >= first_target && m < end_target) sums[2 * m * MODES + i] = u_sum[m], sums[(2 * m + 1) * MODES + i] = v_sum[m];
    }
  }
}

KERNEL solve(complex* __restrict__ state, const complex* sum, const double* k2, double u_factor, double v_factor) {
  FOR_EACH(i, MODES) {
    const real squared = squared_wave_number(k2, i);
    state[i] = 1 / (1 + real(u_factor) * squared) * sum[i];
    state[MODES + i] = 1 / (1 + real(v_factor) * squared) * sum[MODES + i];
  }
}
