// A sweep's sums and the norms of its results. `backend.rs` says what they are.

// The last two rows give way to the walls.
inline bool has_equation(index n) { return n + 2 < NZ; }

// `operators.rs` has these rows. `at` points to a column's coefficient n.
struct ToC2 {
  double entries[3];
  bool reaches_third;

  ToC2(index n) : reaches_third(n + 4 < NZ) {
    const double near = 1.0 / (n + 1), far = 1.0 / (n + 3);
    entries[0] = n == 0 ? near : near / 2, entries[1] = -(near + far) / 2, entries[2] = far / 2;
  }
  double operator()(const double* at) const {
    return entries[0] * at[0] + entries[1] * at[2 * COLUMNS] + (reaches_third ? entries[2] * at[4 * COLUMNS] : 0);
  }
};

struct Constants {
  double first_wave_number, viscosity, diffusivity;
};

// It reads each of the `count` states once, for all of the targets.
KERNEL integrate(double* __restrict__ sums, const double* start, const double* states, const double* slots, index count,
                 index first_target, index end_target, Constants c, Weights w) {
  FOR_EACH(i, FIELD) {
    const index n = i / COLUMNS, mode = i % COLUMNS / 2;
    double sum[NODES][CARRIED] = {};
    if (has_equation(n)) {
      const ToC2 mass(n);
      const double k = wave_number(mode, c.first_wave_number);
#pragma unroll
      for (int field = 0; field < CARRIED; field++) {
        const double value = mass(start + field * FIELD + i);
#pragma unroll
        for (int m = 0; m < NODES; m++) sum[m][field] = w.start[m] * value;
      }
#pragma unroll
      for (int j = 0; j < NODES; j++) {
        if (j >= count) break;
        const double *state = states + j * FIELDS * FIELD + i, *p = state + P * FIELD;
        double own[CARRIED], rate[CARRIED];
#pragma unroll
        for (int field = 0; field < CARRIED; field++) {
          own[field] = mass(state + field * FIELD);
          const double curvature = 2 * STRETCH * STRETCH * (n + 2) * state[field * FIELD + 2 * COLUMNS];
          rate[field] = (field == T ? c.diffusivity : c.viscosity) * (curvature - k * k * own[field]) +
                        mass(slots + (j * CARRIED + field) * FIELD + i);
        }
        rate[W] += k * mass(p);
        rate[V] += own[T] - STRETCH * (p[COLUMNS] - (n + 3 < NZ ? p[3 * COLUMNS] : 0));
        if (k == 0) rate[V] = 0;
#pragma unroll
        for (int m = 0; m < NODES; m++) {
#pragma unroll
          for (int field = 0; field < CARRIED; field++)
            sum[m][field] += w.quadrature[m][j] * rate[field] - w.last_value[m][j] * own[field];
        }
      }
    }
#pragma unroll
    for (int m = 0; m < NODES; m++) {
      if (m < first_target || m >= end_target) continue;
#pragma unroll
      for (int field = 0; field < CARRIED; field++) sums[(m * CARRIED + field) * FIELD + i] = sum[m][field];
    }
  }
}

struct StateWeights {
  double of[OWN_NODES + 1];
};

KERNEL combine(double* __restrict__ sum, const double* __restrict__ states, StateWeights w) {
  FOR_EACH(i, CARRIED * FIELD) {
    double value = 0;
#pragma unroll
    for (int state = 0; state <= OWN_NODES; state++) value += w.of[state] * states[state * FIELDS * FIELD + i];
    sum[i] = value;
  }
}

// Without their sign, doubles sort as their bits do, and NaN comes last.
KERNEL largest(const index* __restrict__ numbers, index count, index* found) {
  index bits = 0;
  FOR_EACH(i, count) bits = max(bits, numbers[i] << 1 >> 1);
  for (int lanes = 16; lanes > 0; lanes /= 2) bits = max(bits, __shfl_down_sync(~0u, bits, lanes));
  if (threadIdx.x % 32 == 0) atomicMax(found, bits);
}

