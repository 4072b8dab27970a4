//! Spectral deferred corrections (SDC): the collocation nodes, and what they ask of a solver's options.

use super::common::{Device, RankCounts, Refusal};

/// The collocation nodes of a step, which ranks can share.
pub const NODES: usize = 4;
/// Radau's, with the right end.
pub const TIMES: [f64; NODES] =
    [0.088_587_959_512_703_94, 0.409_466_864_440_734_7, 0.787_659_461_760_847_1, 1.0];
/// The preconditioner MIN-SR-S (arXiv:2403.18641). It damps the stiffest modes in `NODES` sweeps.
pub const DIAGONAL: [f64; NODES] = [0.053_635_88, 0.182_977_28, 0.314_933_38, 0.385_167_36];

/// The polynomial that is 1 at `times[source]` and 0 at the other times.
pub fn lagrange(times: &[f64], source: usize, time: f64) -> f64 {
    let others = (0..times.len()).filter(|other| *other != source);
    others.map(|other| (time - times[other]) / (times[source] - times[other])).product()
}

/// The integral up to `node` of the Lagrange polynomial of `source`. Simpson's rule is exact for a cubic.
pub fn quadrature(node: usize, source: usize) -> f64 {
    let (end, value) = (TIMES[node], |time| lagrange(&TIMES, source, time));
    end / 6.0 * (value(0.0) + 4.0 * value(end / 2.0) + value(end))
}

/// What a step multiplies a decaying mode by. `stiffness` is the mode's rate times the step's length.
pub fn amplification(sweeps: u32, stiffness: f64) -> f64 {
    let sweep = |last: [f64; NODES], _| {
        std::array::from_fn(|node| {
            let integral: f64 = (0..NODES).map(|from| quadrature(node, from) * last[from]).sum();
            (1.0 - stiffness * (integral - DIAGONAL[node] * last[node]))
                / (1.0 + stiffness * DIAGONAL[node])
        })
    };
    (0..sweeps).fold([1.0; NODES], sweep)[NODES - 1]
}

/// The ranks that share the grid, if `time_ranks` groups of them can share the nodes.
pub fn ranks_in_space(time_ranks: u32, ranks: RankCounts) -> Result<usize, Refusal> {
    let in_time = time_ranks as usize;
    if !NODES.is_multiple_of(in_time) || !ranks.all.is_multiple_of(in_time) {
        let problem =
            format!("`time_ranks` is {in_time}, and the number of ranks is {}", ranks.all);
        return Err(Refusal::new(problem, "choose 1, 2 or 4, and one that divides the ranks"));
    }
    Ok(ranks.all / in_time)
}

/// Whether a solver's option has any effect in a sweep.
pub fn honours(device: Device, option: &str) -> bool {
    match option {
        "threads" => device == Device::Cpu,
        "kernels" => device == Device::Gpu,
        // A sweep's steps would all write the one file.
        "picture" => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quadrature_is_exact_to_degree_six() {
        let integral = |power| {
            (0..NODES).map(|at| quadrature(NODES - 1, at) * TIMES[at].powi(power)).sum::<f64>()
        };
        assert!((0..=6).all(|power| (integral(power) - 1.0 / f64::from(power + 1)).abs() < 1e-15));
        assert!((integral(7) - 1.0 / 8.0).abs() > 1e-5);
    }

    #[test]
    fn one_or_two_sweeps_amplify_the_stiffest_modes() {
        for (sweeps, expected) in [(1, -1.60), (2, 1.57), (3, -0.69), (4, 0.0)] {
            assert!((amplification(sweeps, 1e9) - expected).abs() < 0.01, "{sweeps} sweeps");
        }
    }

    /// So it is enough to try the stiffest mode of a grid.
    #[test]
    fn no_mode_is_amplified_unless_every_stiffer_one_is() {
        for sweeps in 1..=20 {
            let grows = |power| amplification(sweeps, 1.1f64.powi(power)).abs() > 1.0;
            assert!((-50..200).map(grows).is_sorted(), "{sweeps} sweeps");
            assert_eq!(grows(200), sweeps < 3);
        }
    }
}
