//! The solver on one CPU rank. The expected figures are from an independent solver with dense
//! matrices, and where a source is named, from that too.

use std::f64::consts::{PI, TAU};

use clap::Parser;
use rustfft::num_complex::Complex64;

use super::backend::{Backend, Stored};
use super::check::Check;
use super::cpu::OnCpu;
use super::diagnostics::Diagnostics;
use super::layer::{CARRIED, Fields, Layer, T, V, W};
use super::steps::{History, Stepper};
use super::{chebyshev, start};
use crate::error::Result;
use crate::sdc::{Problem, Ranks, sweeps};
use crate::spec::rayleigh_benard::Arguments;
use crate::stopwatch::Untimed;
use crate::world::World;

const RANKS: Ranks = Ranks { space: World, time: World };
const ROLL: &str = "--rayleigh 1e4 --width 2 --start roll";

struct Solver {
    arguments: Arguments,
    layer: Layer,
    backend: OnCpu<'static>,
}

impl Solver {
    fn new(options: &str) -> Self {
        let words = ["", "rayleigh-benard"].into_iter().chain(options.split_whitespace());
        let crate::Command::RayleighBenard(arguments) = crate::Arguments::parse_from(words).command
        else {
            panic!("it is another command")
        };
        let layer = Layer::new(&arguments, &World);
        let mut backend = OnCpu::new(&layer, &RANKS).unwrap();
        backend.load_start(&start::state(&layer, arguments.start)).unwrap();
        Self { arguments, layer, backend }
    }

    /// On from its last state, for as long as `end` says.
    fn run(&mut self) -> Result<History> {
        Stepper::new(&mut self.backend, &World, &self.arguments).run()
    }

    fn state(&mut self) -> Fields {
        self.backend.read(Stored::Start).unwrap()
    }

    fn diagnostics(&mut self) -> Diagnostics {
        let state = self.state();
        Diagnostics::of(&self.layer, &state, &World)
    }

    fn distance_from(&mut self, other: &Fields) -> f64 {
        let carried = self.state().coefficients.into_iter().zip(&other.coefficients);
        let distances = carried.map(|(own, other)| (own - other).norm());
        distances.take(CARRIED * self.layer.field_length()).fold(0.0, f64::max)
    }
}

fn solved(options: &str) -> (Solver, History) {
    let mut solver = Solver::new(options);
    let history = solver.run().unwrap();
    (solver, history)
}

/// Of a roll so weak that it stays linear, once its other modes have died away.
fn growth_rate(rayleigh: f64, prandtl: f64, wave_number: f64) -> f64 {
    let width = TAU / wave_number;
    let mut solver = Solver::new(&format!(
        "-n 8x20 --start roll --rayleigh {rayleigh} --prandtl {prandtl} --width {width} --dt 0.5 --end 8 --sweeps 5"
    ));
    let mut state = solver.state();
    state.series_mut(T, 1).iter_mut().for_each(|value| *value *= 1e-9);
    solver.backend.load_start(&state).unwrap();
    let [_, earlier, later] = [(); 3].map(|()| {
        solver.run().unwrap();
        solver.diagnostics().reynolds
    });
    (later / earlier).ln() / 8.0
}

/// Chandrasekhar gives 1707.762 at a wave number of 3.117.
#[test]
fn convection_sets_in_at_the_critical_rayleigh_number_whatever_the_prandtl_number() {
    for prandtl in [1.0, 3.0] {
        let [below, above] = [1707.7, 1707.8].map(|it| growth_rate(it, prandtl, 3.11632));
        assert!(below < 0.0 && above > 0.0, "{below} and {above}");
        let onset = 1707.7 + 0.1 * below / (below - above);
        assert!((onset - 1707.76178).abs() < 1e-3, "{onset}");
    }
}

#[test]
fn a_weak_roll_grows_and_decays_at_the_known_rates() {
    for (rayleigh, expected) in [(1500.0, -0.04226747), (2500.0, 0.11085012)] {
        let rate = growth_rate(rayleigh, 1.0, PI);
        assert!((rate - expected).abs() < 1e-7, "{rate} at {rayleigh}");
    }
}

#[test]
fn a_strong_roll_has_the_known_figures_and_neither_diverges_nor_slips() {
    let (mut solver, history) = solved(&format!("{ROLL} -n 40x28 --end 8 --dt 0.25 --sweeps 5"));
    let found = solver.diagnostics();
    let figures =
        [(found.nusselt, 3.284945), (found.wall_nusselt, 2.982013), (found.reynolds, 23.62023)];
    for (figure, expected) in figures {
        assert!((figure / expected - 1.0).abs() < 1e-5, "{figure} for {expected}");
    }
    assert_eq!((history.steps(), history.redone), (32, 0));
    assert!(found.divergence < 1e-14, "{:e}", found.divergence);
    assert_walls(&solver.state(), &solver.layer);
    let coarse = solved(&format!("{ROLL} -n 12x28 --end 8 --dt 1")).0.diagnostics();
    assert!(found.truncation < 1e-6 && coarse.truncation > 1e-3);
}

fn assert_walls(state: &Fields, layer: &Layer) {
    for (z, temperature) in [(0.0, 1.0), (1.0, 0.0)] {
        let polynomials = chebyshev::polynomials(layer.nz, z);
        for (field, mode) in layer.modes.clone().flat_map(|it| [(W, it), (V, it), (T, it)]) {
            let expected = if (field, mode) == (T, 0) { temperature } else { 0.0 };
            let value = chebyshev::value(state.series(field, mode), &polynomials);
            assert!((value - expected).norm() < 1e-14, "{value} in mode {mode} of {field} at {z}");
        }
    }
}

#[test]
fn each_start_has_the_walls_temperatures_on_the_coarsest_grid() {
    for start in ["roll", "noise"] {
        let mut solver = Solver::new(&format!("-n 8x8 --start {start}"));
        assert_walls(&solver.state(), &solver.layer);
    }
}

#[test]
fn the_noise_is_as_strong_as_uniform_noise_at_the_grids_points() {
    let state = Solver::new("-n 256x64").state();
    let middle = chebyshev::polynomials(64, 0.5);
    let squares = (1..128).map(|mode| chebyshev::value(state.series(T, mode), &middle).norm_sqr());
    let deviation = (2.0 * squares.sum::<f64>()).sqrt();
    assert!((deviation / (1e-3 / 3f64.sqrt()) - 1.0).abs() < 0.1, "{deviation:e}");
}

/// The first moments are not smooth in time, as the fluid starts from rest. They are left out.
#[test]
fn each_sweep_raises_the_order_by_one() {
    let moving = solved(&format!("{ROLL} -n 12x12 --end 3 --dt 0.5")).0.state();
    let onward = |dt, sweeps| {
        let mut solver =
            Solver::new(&format!("{ROLL} -n 12x12 --end 0.125 --dt {dt} --sweeps {sweeps}"));
        solver.backend.load_start(&moving).unwrap();
        solver.run().unwrap();
        solver
    };
    let exact = onward(1.0 / 128.0, 8).state();
    for sweeps in [3, 4, 5] {
        let [coarse, fine] =
            [1.0 / 32.0, 1.0 / 64.0].map(|dt| onward(dt, sweeps).distance_from(&exact));
        let order = (coarse / fine).log2();
        assert!((order - f64::from(sweeps)).abs() < 0.4, "{sweeps} sweeps have the order {order}");
    }
}

/// The roll rises, overshoots and settles, so that short steps are needed only for a while.
#[test]
fn adaptive_steps_meet_their_tolerance_with_fewer_steps_than_fixed_ones() {
    let case = format!("{ROLL} -n 12x12 --end 40");
    let exact = solved(&format!("{case} --dt 0.5 --sweeps 8")).0.state();
    for adaptivity in ["dt", "dt-k"] {
        let options = format!("{case} --adaptivity {adaptivity} --tolerance 1e-5");
        let (mut adaptive, history) = solved(&options);
        assert!(history.error_estimate <= 1e-5);
        let error = adaptive.distance_from(&exact);
        assert!(error < 1e-5, "{adaptivity} is off by {error:e}");
        // As many as it took and redid.
        let (_, fixed) = solved(&format!("{case} --dt {}", 40.0 / history.times.len() as f64));
        assert!(fixed.error_estimate > 2e-5, "{adaptivity}: {:e}", fixed.error_estimate);
    }
}

#[test]
fn a_first_step_that_is_too_long_is_redone_and_leaves_no_trace() {
    let exact = solved(&format!("{ROLL} -n 12x12 --end 1 --dt 0.0625 --sweeps 8")).0.state();
    for adaptivity in ["dt", "dt-k"] {
        let (mut solver, history) = solved(&format!(
            "{ROLL} -n 12x12 --end 1 --dt 1 --adaptivity {adaptivity} --tolerance 1e-7"
        ));
        assert!(history.redone > 0);
        let error = solver.distance_from(&exact);
        assert!(error < 1e-7, "{adaptivity} is off by {error:e}");
    }
}

#[test]
fn steps_that_cannot_converge_are_seldom_tried_again() {
    let options = format!("{ROLL} -n 12x12 --end 8 --adaptivity dt-k --sweeps 4 --tolerance 1e-4");
    let (_, history) = solved(&options);
    assert!((1..history.steps() / 4).contains(&history.redone), "{} redone", history.redone);
}

/// A grid this fine is stiff even for such short steps.
#[test]
fn one_or_two_sweeps_blow_up_where_four_do_not() {
    let noise_after = |count| {
        let mut solver = Solver::new("-n 8x48 --rayleigh 100");
        for _ in 0..30 {
            sweeps::attempt(&mut solver.backend, 0.01, count, &mut Untimed).unwrap();
            sweeps::accept(solver.backend.nodes(), &mut Untimed).unwrap();
        }
        solver.state().series(T, 1).iter().map(|value| value.norm()).sum::<f64>()
    };
    let [one, two, four] = [1, 2, 4].map(noise_after);
    assert!(one > 0.1 && two > 0.1 && four < 1e-4, "{one:e}, {two:e} and {four:e}");
}

#[test]
fn a_blow_up_ends_the_run_before_the_numbers_overflow() {
    let mut solver = Solver::new("-n 32x16 --start roll --rayleigh 1e6 --dt 1 --end 100");
    let message = solver.run().err().unwrap();
    assert!(message.starts_with("the solution blew up: step "), "{message}");
    assert!(solver.diagnostics().nusselt.abs() < 1e3);
}

#[test]
fn a_number_that_is_not_one_fails_every_kind_of_step() {
    for adaptivity in ["none", "dt", "dt-k"] {
        let mut solver = Solver::new(&format!("-n 8x8 --adaptivity {adaptivity}"));
        let mut state = solver.state();
        state.series_mut(V, 2)[3] = Complex64::from(f64::NAN);
        solver.backend.load_start(&state).unwrap();
        assert!(solver.run().err().unwrap().contains("blew up"));
    }
}

#[test]
fn the_check_passes_on_any_grid_and_notices_another_width() {
    for size in ["8x8", "22x14", "10x36"] {
        let mut solver = Solver::new(&format!("-n {size}"));
        let mut error =
            |layer: &Layer| Check::new(layer).error(&mut solver.backend, &World).unwrap();
        assert!(error(&solver.layer) < 1e-14, "{size}");
        assert!(error(&Layer { width: 4.001, ..solver.layer.clone() }) > 1e-7, "{size}");
    }
}
