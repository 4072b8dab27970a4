//! A transformer's collectives among its matrix products, and what the products cost them.

mod cpu;
#[cfg(feature = "cuda")]
mod gpu;
mod layer;
mod pattern;

use clap::{Args, ValueEnum, value_parser};

use self::layer::{Group, Schedule, Work};
use crate::log::{Log, name_of};
use crate::stopwatch::{IDLE, Lap, Stopwatch, Times, with_label};
use crate::world::World;
use crate::{Device, Job, Result};

/// More would only make the schedule too long to hold.
const MOST_BUCKETS: usize = 100_000;

#[derive(Args)]
pub struct Arguments {
    /// How a layer is shared between the ranks of a tensor group
    #[arg(long, value_enum, default_value_t = Mode::Tp)]
    mode: Mode,
    /// What computes and communicates: cuBLAS and NCCL, or the CPU and MPI
    #[arg(long, value_enum, default_value_t = Device::Gpu)]
    device: Device,
    /// The sequence length
    #[arg(short, long, default_value_t = 4608, value_parser = value_parser!(u32).range(1..=1 << 24))]
    sequence: u32,
    /// The hidden size
    #[arg(short = 'd', long, default_value_t = 9216, value_parser = value_parser!(u32).range(1..=1 << 18))]
    hidden: u32,
    /// The layers of an iteration
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u32).range(1..=1000))]
    layers: u32,
    /// Ranks in a tensor group; the groups are data-parallel [default: the ranks of one host]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    tp: Option<u32>,
    /// The type of the matrices and messages
    #[arg(long, value_enum, default_value_t = Number::Bfloat16)]
    precision: Number,
    /// Elements in a bucket of gradients
    #[arg(long, default_value = "5e8", value_parser = parse_count)]
    bucket: usize,
    /// Timed iterations
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..=100_000))]
    iterations: u32,
    /// Untimed iterations before those
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u32).range(..=100_000))]
    warmup: u32,
    /// Leave the matrix products out
    #[arg(long)]
    communication_only: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// Tensor parallelism: all-reduce
    Tp,
    /// Sequence parallelism: all-gather and reduce-scatter
    Sp,
    /// DeepSpeed Ulysses: all-to-all
    Ulysses,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Number {
    Float32,
    Bfloat16,
}

impl Number {
    fn bytes(self) -> usize {
        if self == Self::Float32 { 4 } else { 2 }
    }
}

fn parse_count(typed: &str) -> Result<usize> {
    let count = typed
        .parse::<f64>()
        .ok()
        .filter(|count| (1.0..=2e9).contains(count) && count.fract() == 0.0);
    count.map(|count| count as usize).ok_or_else(|| "write a whole number from 1 to 2e9".to_owned())
}

struct Groups {
    tensor: World,
    data: World,
}

impl Groups {
    fn of(&self, group: Group) -> &World {
        if group == Group::Tensor { &self.tensor } else { &self.data }
    }
}

trait Backend {
    fn multiply(&mut self, sides: [usize; 3]) -> Result;

    /// The collective at that place of the schedule's operations.
    fn communicate(&mut self, at: usize) -> Result;

    /// Counts what it received wrongly, and clears it for the next time.
    fn check(&mut self, at: usize) -> Result;

    fn wrong_elements(&mut self) -> Result<f64>;

    fn stopwatch(&self) -> Box<dyn Stopwatch>;
}

pub fn run(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    let world = job.world;
    let on_host = world.max(world.neighbours().len() as f64) as usize;
    let tp = arguments.tp.map_or(on_host, |tp| tp as usize);
    let schedule = world.agree(plan(arguments, tp, world.size()))?;
    let groups =
        Groups { tensor: world.split(world.rank() / tp), data: world.split(world.rank() % tp) };
    let log = &mut job.log;
    log.fact("test", name_of(arguments.mode));
    log.setting("device", name_of(arguments.device));
    log.setting("precision", name_of(arguments.precision));
    for (name, value) in [
        ("sequence", arguments.sequence),
        ("hidden", arguments.hidden),
        ("layers", arguments.layers),
        ("tp", tp as u32),
    ] {
        log.setting(name, value);
    }
    log.setting("communication_only", arguments.communication_only);
    let mut backend: Box<dyn Backend> = match arguments.device {
        Device::Cpu => Box::new(cpu::Cpu::new(world, &groups, &schedule, arguments.precision)?),
        #[cfg(feature = "cuda")]
        Device::Gpu => Box::new(gpu::OnGpu::new(job, &groups, &schedule, arguments.precision)?),
        #[cfg(not(feature = "cuda"))]
        Device::Gpu => return job.lacks_cuda(),
    };

    let (mut watch, mut together, mut alone) = (backend.stopwatch(), Vec::new(), Vec::new());
    for iteration in 0..arguments.warmup + arguments.iterations {
        // In turns, so that a drift of the network slows both alike.
        let kinds = [(true, &mut together), (false, &mut alone)];
        for (has_products, laps) in
            kinds.into_iter().take(if arguments.communication_only { 1 } else { 2 })
        {
            world.barrier();
            let own = iterate(&mut *backend, &schedule, has_products, &mut *watch)?;
            laps.extend(own.into_iter().filter(|_| iteration >= arguments.warmup));
        }
    }
    report(&mut job.log, world, &schedule, arguments.precision, &together, &alone);
    let wrong = world.sum(backend.wrong_elements()?);
    job.log.fact("wrong elements", wrong);
    Ok(wrong == 0.0)
}

fn plan(arguments: &Arguments, tp: usize, ranks: usize) -> Result<Schedule> {
    let divided = [
        ("the number of ranks", ranks, true),
        ("--hidden", arguments.hidden as usize, true),
        ("--sequence", arguments.sequence as usize, arguments.mode != Mode::Tp),
    ];
    if let Some((what, count, _)) = divided.iter().find(|(_, count, must)| *must && count % tp != 0)
    {
        return Err(format!(
            "a tensor group of {tp} doesn't divide {what}, {count}; choose another --tp"
        ));
    }
    if 10 * (arguments.hidden as usize).pow(2) * arguments.layers as usize / arguments.bucket
        > MOST_BUCKETS
    {
        return Err(format!(
            "the gradients come to over {MOST_BUCKETS} buckets; use a larger --bucket"
        ));
    }
    let schedule = Schedule::new(arguments, tp, ranks / tp);
    if schedule.order.is_empty() {
        return Err(
            "one rank has nothing to communicate; use more, or leave out --communication-only"
                .to_owned(),
        );
    }
    Ok(schedule)
}

fn iterate(
    backend: &mut dyn Backend,
    schedule: &Schedule,
    has_products: bool,
    watch: &mut dyn Stopwatch,
) -> Result<Vec<Lap>> {
    watch.lap(IDLE)?;
    for &at in &schedule.order {
        let operation = &schedule.operations[at];
        match operation.work {
            Work::Product(_) if !has_products => {}
            Work::Product(sides) => {
                backend.multiply(sides)?;
                watch.lap(operation.name)?;
            }
            Work::Collective(_) => {
                backend.communicate(at)?;
                watch.lap(operation.name)?;
                backend.check(at)?;
                watch.lap(IDLE)?;
            }
        }
    }
    watch.read()
}

fn report(
    log: &mut Log,
    world: &World,
    schedule: &Schedule,
    number: Number,
    together: &[Lap],
    alone: &[Lap],
) {
    for (_, operation) in schedule.in_use() {
        let times = |laps| Times::on_slowest_rank(world, with_label(laps, operation.name));
        let Times { median, least, most, .. } = times(together);
        let mut figures = vec![("time", median * 1e6, "us")];
        let (kind, elements) = match operation.work {
            Work::Product([rows, inner, columns]) => {
                figures.push((
                    "tflops",
                    2.0 * (rows * inner) as f64 * columns as f64 / median / 1e12,
                    "TFlop/s",
                ));
                ("gemm", inner * columns)
            }
            Work::Collective(transfer) => {
                let algbw = (transfer.elements * number.bytes()) as f64 / median / 1e9;
                figures.extend([
                    ("algbw", algbw, "GB/s"),
                    ("busbw", algbw * transfer.bus_factor(), "GB/s"),
                ]);
                if !alone.is_empty() {
                    let alone = times(alone).median;
                    figures.extend([
                        ("slowdown", median / alone, "x"),
                        ("alone_time", alone * 1e6, "us"),
                    ]);
                }
                ("collective", transfer.elements)
            }
        };
        figures.extend([("min_time", least * 1e6, "us"), ("max_time", most * 1e6, "us")]);
        log.result(&format!("{kind}={}", operation.name), elements * number.bytes(), &figures);
    }
}
