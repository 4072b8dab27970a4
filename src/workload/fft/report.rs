//! The FFT benchmark's result line. With a complex signal in single precision, which is all that
//! NVIDIA's JAX sample has, a GPU engine's line has just that sample's fields.

use std::fmt;

use crate::log::decimal;
use crate::spec::common::Precision;
use crate::spec::common::name_of;
use crate::spec::fft::{Arguments, Axis, Engine, Input};
use crate::spec::shape::Shape;
use crate::stopwatch::Times;

pub struct Report<'a> {
    pub arguments: &'a Arguments,
    pub shape: &'a Shape,
    pub ranks: usize,
    pub error: f64,
    pub timing: Option<Timing>,
}

pub struct Timing {
    pub cycles: u32,
    pub times: Times,
    pub stages: Vec<(&'static str, f64)>,
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { arguments, shape, ranks, error, timing } = self;
        if let Some(Timing { stages, .. }) =
            timing.as_ref().filter(|timing| !timing.stages.is_empty())
        {
            let stages = stages.iter().map(|(name, time)| format!("{name} {:.6} ms", time * 1e3));
            writeln!(f, "# stages: {}", Vec::from_iter(stages).join(", "))?;
        }
        let sides = Vec::from_iter(shape.0.iter().map(usize::to_string)).join(", ");
        write!(f, "{} ({}): ({sides}), ", name_of(arguments.engine), name_of(arguments.mode))?;
        let (is_real, is_gpu) = (arguments.input == Input::Real, arguments.engine != Engine::Cpu);
        let (from, to) = if arguments.dist == Axis::X { ('X', 'Y') } else { ('Y', 'X') };
        let fields = [
            (arguments.precision == Precision::Double, "precision double".to_owned()),
            (is_real, "input real".to_owned()),
            (timing.is_none(), format!("dist Dist.SLABS_{from} --> Dist.SLABS_{to}")),
            (is_gpu, format!("num GPUs {ranks}")),
        ];
        fields.iter().filter(|field| field.0).try_for_each(|field| write!(f, "{}, ", field.1))?;
        let Some(Timing { cycles, times, .. }) = timing else {
            return write!(f, "num processes {ranks}, L2 rel error {error:.2e}");
        };
        let [mean, median, deviation, min, max] =
            [times.mean, times.median, times.deviation, times.min, times.max]
                .map(|time| time * 1e3);
        let points = shape.0.iter().product::<usize>() as f64;
        // A real transform has half the arithmetic, and half the bytes.
        let per_nanosecond = if is_real { 0.5 } else { 1.0 } * points / times.median / 1e9;
        let gflops = decimal(5.0 * points.log2() * per_nanosecond);
        let bandwidth =
            decimal(arguments.precision.complex_bytes() as f64 * per_nanosecond / *ranks as f64);
        write!(
            f,
            "num processes {ranks}, relative L2 error {error:.2e}, cycles {cycles}, time_avg {mean:.6} ms, \
             time_med {median:.6} ms, time_std {deviation:.6} ms, time_min {min:.6} ms, time_max {max:.6} ms, \
             perf {gflops} GFlop/s, bandwidth {bandwidth} GB/s/{}",
            if is_gpu { "GPU" } else { "rank" }
        )
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn rates_come_from_the_median_time() {
        let crate::Command::Fft(arguments) =
            &crate::Arguments::parse_from(["", "fft", "--engine=slab"]).command
        else {
            panic!("it is another command")
        };
        let line_for = |side| {
            let timing = Some(Timing {
                cycles: 3,
                times: Times::of(vec![0.9, 0.1, 0.2]),
                stages: Vec::new(),
            });
            Report { arguments, shape: &Shape(vec![side; 3]), ranks: 4, error: 0.5, timing }
                .to_string()
        };
        let line = line_for(512);
        assert!(
            line.starts_with("slab (perf): (512, 512, 512), num GPUs 4, num processes 4, rel"),
            "{line}"
        );
        // 5 x 2^27 x 27 flops, and 2^30 bytes over 4 ranks, in 0.2 s.
        assert!(line.ends_with("perf 90.5970 GFlop/s, bandwidth 1.3422 GB/s/GPU"), "{line}");
        let line = line_for(8);
        assert!(line.ends_with("perf 0.0001152 GFlop/s, bandwidth 0.000005120 GB/s/GPU"), "{line}");
    }
}
