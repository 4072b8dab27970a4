//! `fabricbench-workload`: the benchmarks of our own that run on the compute nodes.
//!
//! Nothing here imports the CLI, so that a change to the CLI leaves its image layer alone.

mod direction;
mod error;
mod fft;
#[cfg(feature = "cuda")]
mod gpu;
mod gray_scott;
mod host;
mod info;
mod job;
mod llm;
mod log;
mod moe;
mod noise;
mod picture;
mod precision;
mod rayleigh_benard;
mod sdc;
mod spec;
mod stopwatch;
mod watchdog;
mod world;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Result;
use crate::job::Job;
use crate::log::Log;
use crate::spec::common::GlobalOptions;
use crate::world::World;

/// Application-level benchmarks for fabricbench. Start one process per rank, with srun or mpirun.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Time a distributed FFT and check its result
    Fft(spec::fft::Arguments),
    /// Time the collectives of a transformer's layers among their matrix products
    Llm(spec::llm::Arguments),
    /// Time the dispatch and combine of a mixture of experts, and check every token
    Moe(spec::moe::Arguments),
    /// Time a spectral solver of the Gray-Scott equations that is parallel in space and time
    GrayScott(spec::gray_scott::Arguments),
    /// Time a spectral solver of Rayleigh-Benard convection that is parallel in space and time
    RayleighBenard(spec::rayleigh_benard::Arguments),
    /// Show what this binary was compiled for, and the GPUs that it sees
    Info {
        /// Also compile moe's NVSHMEM kernels for this architecture, such as 90; it needs no GPU
        #[arg(long, value_name = "SM")]
        compile_for: Option<u16>,
    },
}

fn main() -> ExitCode {
    let Arguments { command, global: GlobalOptions { share_gpu } } = Arguments::parse();
    if share_gpu {
        // NCCL refuses two ranks of one host on one GPU, so each poses as a host of its own.
        // SAFETY: no other thread has been started yet.
        unsafe {
            std::env::set_var("NCCL_HOSTID", format!("{}-{}", host::name(), std::process::id()))
        };
    }
    match command {
        Command::Info { compile_for } => match compile_for.map(info::compile).transpose() {
            Ok(compiled) => print(&(info::describe() + &compiled.unwrap_or_default())),
            Err(message) => refuse(&message),
        },
        Command::Fft(options) => on_all_ranks("fft", share_gpu, |job| fft::run(&options, job)),
        Command::Llm(options) => on_all_ranks("llm", share_gpu, |job| llm::run(&options, job)),
        Command::Moe(options) => on_all_ranks("moe", share_gpu, |job| moe::run(&options, job)),
        Command::GrayScott(options) => {
            on_all_ranks("gray-scott", share_gpu, |job| gray_scott::run(&options, job))
        }
        Command::RayleighBenard(options) => {
            on_all_ranks("rayleigh-benard", share_gpu, |job| rayleigh_benard::run(&options, job))
        }
    }
}

/// Runs a workload, which tells whether its own check held. The first rank speaks for all.
fn on_all_ranks(
    name: &str,
    may_share_gpu: bool,
    workload: impl FnOnce(&mut Job) -> Result<bool>,
) -> ExitCode {
    let world = match World::join() {
        Ok(world) => world,
        Err(message) => return refuse(&message),
    };
    // Unwinding would end in MPI_Finalize, which waits for ranks that are waiting for this one.
    let tell = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tell(panic);
        std::process::abort()
    }));
    let mut job = Job { world: &world, log: Log::new(name, &world), may_share_gpu };
    let speaks = world.rank() == 0;
    match workload(&mut job) {
        Ok(passed) => {
            let printed = if speaks { print(&job.log.finish(passed)) } else { ExitCode::SUCCESS };
            // A launcher kills the other ranks as soon as one has failed.
            world.barrier();
            if passed { printed } else { ExitCode::from(1) }
        }
        Err(message) if world.has_agreed_to_fail() => {
            if speaks {
                refuse(&message);
            }
            world.barrier();
            ExitCode::from(2)
        }
        Err(message) => {
            refuse(&format!("rank {} on {}: {message}", world.rank(), host::name()));
            world.abort(2)
        }
    }
}

fn print(text: &str) -> ExitCode {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => refuse(&error.to_string()),
        _ => ExitCode::SUCCESS,
    }
}

fn refuse(message: &str) -> ExitCode {
    eprintln!("fabricbench-workload: error: {message}");
    ExitCode::from(2)
}
