//! The solver on one CPU rank.

use super::cpu::OnCpu;
use super::solver::Solver;
use crate::fft::Slabs;
use crate::spec::shape::Shape;
use crate::stopwatch::Untimed;
use crate::world::World;

/// v at the time 4.
fn solve(steps: u32, sweeps: u32) -> Vec<f64> {
    let slabs = Slabs::new(Shape(vec![20, 16]), true, &World).unwrap();
    let backend = Box::new(OnCpu::<f64>::new(&slabs, &World, &World).unwrap());
    let mut solver = Solver::new(backend, slabs, &World, 4.0 / f64::from(steps));
    solver.restart().unwrap();
    (0..steps).for_each(|_| solver.step(sweeps, &mut Untimed).unwrap());
    let [_, v] = solver.fields().unwrap();
    v
}

#[test]
fn each_sweep_raises_the_order_by_one() {
    let exact = solve(16, 10);
    let error = |steps, sweeps| {
        let squares =
            solve(steps, sweeps).into_iter().zip(&exact).map(|(v, exact)| (v - exact).powi(2));
        squares.sum::<f64>().sqrt()
    };
    for sweeps in 1..=5 {
        let order = (error(8, sweeps) / error(16, sweeps)).log2();
        assert!((order - f64::from(sweeps)).abs() < 0.3, "{sweeps} sweeps have the order {order}");
    }
}
