// A sweep's weights, which `weights.rs` explains.
struct Weights {
  double start[NODES], implicit_step[NODES], quadrature[NODES][NODES], last_value[NODES][NODES];
};

