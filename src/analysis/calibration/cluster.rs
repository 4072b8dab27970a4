//! On made-up launches of a collective, with the kinds of noise that clusters have.

use proptest::test_runner::TestRng;

use super::{happens, normal, rate_of_share, regresses, tested};
use crate::analysis::compare::Comparison;
use crate::analysis::test_result::TestResult;
use crate::analysis::verdict::Verdict;
use crate::model::{Bytes, Metric, Row, Run, Series, Unit, Value};
use crate::util::text;

/// From 8 bytes to 4 GiB.
const SIZES: usize = 30;
/// A planted loss is of the sizes from this place on.
const FIRST_LARGE: usize = 20;

#[derive(Clone, Copy)]
enum Noise {
    /// Its standard deviation is in percent. Most of it moves a launch's small or large sizes together.
    Normal(f64),
    /// As in public logs of p5 nodes: 8% from 2 KiB to 1 MiB, 2% below that and under 1% above.
    P5,
    /// That share of launches lose so many percent of their bandwidth, by the luck of their routes.
    Luck(f64, f64),
}

const QUIET: Noise = Noise::Normal(1.0);

/// The extra time of a loss of bandwidth in percent, as a logarithm.
fn cost(loss: f64) -> f64 {
    -(-loss / 100.0).ln_1p()
}

impl Noise {
    fn launch(self, random: &mut TestRng, test: usize, loss: f64) -> Run {
        let (together, apart) = match self {
            Self::Normal(percent) => (0.008 * percent, 0.006 * percent),
            Self::P5 | Self::Luck(..) => (0.008, 0.006),
        };
        let [latency, mut bandwidth] = [(); 2].map(|()| normal(random, together));
        if let Self::Luck(share, loss) = self
            && happens(random, share)
        {
            bandwidth += cost(loss);
        }
        let row = |at: usize| {
            let apart = match (self, at) {
                (Self::P5, 0) => 0.12,
                (Self::P5, 1..8) => 0.022,
                (Self::P5, 8..18) => 0.08,
                _ => apart,
            };
            let planted = if at >= FIRST_LARGE { cost(loss) } else { 0.0 };
            let noise = if at < 18 { latency } else { bandwidth } + normal(random, apart);
            let microseconds = (60.0 + (8u64 << at) as f64 / 250e3) * (planted + noise).exp();
            Row {
                size: Some(Bytes(8 << at)),
                values: vec![Value::parse(&format!("{microseconds:.2}"))],
            }
        };
        let metrics = vec![Metric::tested("time", Unit::Microseconds)];
        let series = Series { metrics, rows: (0..SIZES).map(row).collect(), ..Series::default() };
        let (suite, test) = ("simulated".to_owned(), format!("test-{test}"));
        Run { suite, test, series: vec![series], ..Run::default() }
    }

    /// A baseline and a candidate with a test for each of the `losses`.
    fn sweep(self, random: &mut TestRng, repeats: u32, losses: &[f64]) -> [Vec<Run>; 2] {
        let mut datasets = [Vec::new(), Vec::new()];
        for (test, loss) in losses.iter().enumerate() {
            for _ in 0..repeats {
                datasets[0].push(self.launch(random, test, 0.0));
                datasets[1].push(self.launch(random, test, *loss));
            }
        }
        datasets
    }

    /// The draws are fewer where the tests are many.
    fn rate(self, what: &str, repeats: u32, losses: &[f64], holds: fn(&Comparison) -> bool) -> f64 {
        let tests = text::count(losses.len(), "test");
        let what = format!("{what}: {}, {tests}, {repeats} repeats", self.name());
        let share = losses.len().min(10) as u64 + 1;
        let checked = |found: &Comparison| {
            assert_eq!(found.tests.len(), losses.len());
            holds(found)
        };
        rate_of_share(share, &what, |random| tested(&self.sweep(random, repeats, losses), checked))
    }

    fn name(self) -> String {
        match self {
            Self::Normal(percent) => format!("sd {percent}%"),
            Self::P5 => "p5".to_owned(),
            Self::Luck(share, loss) => format!("{}% of launches lose {loss}%", 100.0 * share),
        }
    }
}

fn passes(comparison: &Comparison) -> bool {
    comparison.verdict() <= Verdict::Improved
}

fn first_test_regresses(comparison: &Comparison) -> bool {
    let is_first = |test: &&TestResult| test.baseline.any_run().test == "test-0";
    comparison.tests.iter().find(is_first).unwrap().verdict() == Verdict::Regressed
}

#[test]
fn no_kind_of_noise_is_often_called_a_regression() {
    for noise in [QUIET, Noise::Normal(3.0), Noise::Normal(8.0), Noise::P5, Noise::Luck(0.3, 15.0)]
    {
        assert!(noise.rate("false alarms", 5, &[0.0], regresses) <= 2.0);
    }
    assert!(Noise::Luck(0.3, 35.0).rate("false alarms", 3, &[0.0; 19], regresses) <= 6.0);
}

#[test]
fn ten_percent_is_caught_through_each_kind_of_noise() {
    let least = [
        (QUIET, 95.0),
        (Noise::Normal(3.0), 70.0),
        (Noise::P5, 95.0),
        (Noise::Luck(0.3, 15.0), 75.0),
    ];
    for (noise, min) in least {
        assert!(noise.rate("caught, 10%", 5, &[10.0], regresses) >= min);
    }
    assert!(QUIET.rate("caught, 10%", 3, &[10.0], regresses) >= 90.0);
}

#[test]
fn a_large_sweep_keeps_the_power_of_a_small_one() {
    let losses = [[10.0; 4].as_slice(), &[0.0; 16]].concat();
    assert!(
        Noise::Normal(3.0).rate(
            "caught, 10% in a fifth of the tests",
            5,
            &losses,
            first_test_regresses
        ) >= 70.0
    );
}

#[test]
fn noisy_small_sizes_hold_no_pass_back_and_hide_no_loss() {
    assert!(Noise::P5.rate("passes", 5, &[0.0; 7], passes) >= 85.0);
    let losses = [10.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
    assert!(Noise::P5.rate("passes, 10% in one test", 5, &losses, passes) <= 2.0);
}

#[test]
fn one_slow_launch_neither_hides_a_loss_nor_makes_one() {
    for (side, name) in ["baseline", "candidate"].into_iter().enumerate() {
        let rate = |what: &str, repeats, loss, holds: fn(&Comparison) -> bool| {
            let what = format!("{what}, {loss}%: one slow launch of {repeats} in the {name}");
            rate_of_share(8, &what, |random| {
                let mut datasets = QUIET.sweep(random, repeats, &[loss]);
                datasets[side][0] = Noise::Luck(1.0, 25.0).launch(random, 0, side as f64 * loss);
                tested(&datasets, holds)
            })
        };
        for (repeats, min) in [(3, 70.0), (5, 90.0)] {
            assert!(rate("caught", repeats, 20.0, regresses) >= min);
            assert!(rate("false alarms", repeats, 0.0, regresses) <= 2.0);
        }
        assert!(rate("passes", 3, 20.0, passes) <= 2.0);
    }
}

#[test]
fn one_lucky_launch_hides_no_loss() {
    let noise = Noise::Normal(2.0);
    let is_hidden = |random: &mut TestRng| {
        let mut datasets = noise.sweep(random, 5, &[10.0]);
        datasets[1][0] = noise.launch(random, 0, -10.0);
        tested(&datasets, passes)
    };
    assert!(rate_of_share(4, "passes, 10% in all launches but a lucky one", is_hidden) <= 2.0);
}

#[test]
fn more_slow_launches_are_a_regression() {
    let caught = |random: &mut TestRng| {
        let launches = |noise: Noise| Vec::from_iter((0..20).map(|_| noise.launch(random, 0, 0.0)));
        tested(&[QUIET, Noise::Luck(0.3, 25.0)].map(launches), regresses)
    };
    assert!(rate_of_share(4, "caught, 30% of 20 launches lose 25%", caught) >= 60.0);
}

#[test]
fn the_advised_repeats_resolve_three_cases_in_four() {
    let advice = |comparison: &Comparison| {
        let ranges = comparison.tests[0].curves[0].ranges.iter();
        let open = ranges.filter(|range| range.verdict == Verdict::Inconclusive);
        let needed = open.map(|range| range.repeats_needed.unwrap_or(100)).max();
        needed.filter(|_| comparison.verdict() == Verdict::Inconclusive)
    };
    for (noise, loss) in [(Noise::Normal(3.0), 0.0), (Noise::Normal(8.0), 10.0)] {
        let resolves = |random: &mut TestRng| {
            let mut sweeps = std::iter::repeat_with(|| noise.sweep(random, 5, &[loss]));
            let repeats = sweeps.find_map(|datasets| tested(&datasets, advice)).unwrap();
            tested(&noise.sweep(random, repeats, &[loss]), |found| {
                found.verdict() != Verdict::Inconclusive
            })
        };
        let what = format!("resolved by the advised repeats, {loss}%: {}", noise.name());
        assert!(rate_of_share(8, &what, resolves) >= 75.0);
    }
}

#[test]
fn a_bound_holds_the_true_loss() {
    let holds = |comparison: &Comparison| {
        let largest = comparison.tests[0].curves[0].ranges.last().unwrap();
        largest.max_loss.is_none_or(|max| max >= 100.0 * cost(8.0).exp_m1())
    };
    for noise in [Noise::Normal(3.0), Noise::Normal(8.0), Noise::Luck(0.3, 15.0)] {
        assert!(noise.rate("within its bound, 8%", 5, &[8.0], holds) >= 90.0);
    }
}
