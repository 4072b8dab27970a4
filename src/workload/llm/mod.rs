//! A transformer's collectives among its matrix products, and what the products cost them.

mod backend;
mod cpu;
#[cfg(feature = "cuda")]
mod gpu;
#[cfg(feature = "cuda")]
pub mod kernels;
mod layer;
mod pattern;

use self::backend::{Backend, Groups};
use self::layer::{Schedule, Work};
use crate::error::Result;
use crate::job::Job;
use crate::log::Log;
use crate::spec::common::name_of;
use crate::spec::common::{Device, WorkloadOptions};
use crate::spec::llm::{Arguments, ElementType};
use crate::stopwatch::{IDLE, Lap, Stopwatch, Times, with_label};
use crate::world::World;

pub fn run(arguments: &Arguments, job: &mut Job) -> Result<bool> {
    let world = job.world;
    let ranks = world.rank_counts();
    world.agree(arguments.check(ranks).map_err(String::from))?;
    let tp = arguments.tensor_ranks(ranks);
    let schedule = Schedule::new(arguments, tp, ranks.all / tp);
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
            let latest = iterate(&mut *backend, &schedule, has_products, &mut *watch)?;
            laps.extend(latest.into_iter().filter(|_| iteration >= arguments.warmup));
        }
    }
    report(&mut job.log, world, &schedule, arguments.precision, &together, &alone);
    let wrong = world.sum(backend.wrong_elements()?);
    job.log.fact("wrong elements", wrong);
    Ok(wrong == 0.0)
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
    number: ElementType,
    together: &[Lap],
    alone: &[Lap],
) {
    for (_, operation) in schedule.in_use() {
        let times = |laps| Times::on_slowest_rank(world, with_label(laps, operation.name));
        let Times { median, min, max, .. } = times(together);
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
        figures.extend([("min_time", min * 1e6, "us"), ("max_time", max * 1e6, "us")]);
        log.result(&format!("{kind}={}", operation.name), elements * number.bytes(), &figures);
    }
}
