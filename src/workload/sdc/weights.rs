//! The weights of a sweep's sums.

use std::ops::Range;

use crate::spec::sdc::{DIAGONAL, NODES, TIMES, quadrature};

/// One rank's part of a sweep. Rows are for the nodes, and columns for the states in `sources`.
pub struct Weights {
    dt: f64,
    pub sources: Range<usize>,
    /// The nodes whose sums it adds to.
    pub targets: Range<usize>,
    /// 1 where this rank adds the step's start.
    pub start: [f64; NODES],
    /// dt Q.
    pub quadrature: [[f64; NODES]; NODES],
    /// 1 where the state is the node's own last value.
    pub last_value: [[f64; NODES]; NODES],
}

impl Weights {
    fn new(dt: f64, sources: Range<usize>, targets: Range<usize>, own: &Range<usize>) -> Self {
        let start = std::array::from_fn(|node| f64::from(own.contains(&node)));
        let zeros = [[0.0; NODES]; NODES];
        Self { dt, sources, targets, start, quadrature: zeros, last_value: zeros }
    }

    /// Every node starts from y0, so the sum needs one f and no other rank.
    pub fn of_first_sweep(dt: f64, own: Range<usize>) -> Self {
        let mut weights = Self::new(dt, own.len()..own.len() + 1, own.clone(), &own);
        for node in own {
            weights.quadrature[node][0] = dt * TIMES[node];
            weights.last_value[node][0] = 1.0;
        }
        weights
    }

    pub fn of_later_sweeps(dt: f64, own: Range<usize>) -> Self {
        let mut weights = Self::new(dt, 0..own.len(), 0..NODES, &own);
        for (place, source) in own.enumerate() {
            (0..NODES)
                .for_each(|node| weights.quadrature[node][place] = dt * quadrature(node, source));
            weights.last_value[source][place] = 1.0;
        }
        weights
    }

    /// dt d[m].
    pub fn implicit_step(&self, node: usize) -> f64 {
        self.dt * DIAGONAL[node]
    }
}
