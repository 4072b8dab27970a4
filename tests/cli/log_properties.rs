//! Noise never changes a log's values, and a cut never invents one.

use fabricbench::logs::{self, LogHints};
use fabricbench::model::{Run, Status};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::log_formats::NCCL;
use crate::parse::recorded;

const FFT: &str = "# fabricbench-workload 0.1.0 fft\n# hosts: a b\ncpu (perf): (8, 8, 8), precision single, num processes 2, \
    relative L2 error 1.52e-7, cycles 10, time_avg 0.479636 ms, time_med 0.319804 ms, time_std 0.471081 ms, \
    time_min 0.314128 ms, time_max 1.892457 ms, perf 0.1276 GFlop/s, bandwidth 0.0210 GB/s/rank\n&&&& PASSED\n";

const PREFIXES: [&str; 13] = [
    "",
    " 0: ",
    "0: ",
    "[1,0]<stdout>:",
    "Fri Dec 25 08:12:51 2026[1,0]<stdout>:",
    "[prterun-a-12@1,0]<stdout>: ",
    "[0] ",
    "(head, rank=0, pid=77) ",
    "\x1b[36m(Worker pid=77)\x1b[0m ",
    "[pod/launcher-x/main] 2026-01-02T03:04:05.123456789Z ",
    "[rank0]:",
    "> > ",
    "gpu-1: ",
];
/// The first ones are debug lines, which can break into a row.
const NOISE: [&str; 8] = [
    "gpu-a:4100:4155 [0] NCCL INFO 4096 Bytes -> Algo 0 proto 0 time 25.874907",
    "gpu-a:4100:4100 [0] NVSHMEM INFO 8 teams 1.000000",
    "Warning: Permanently added 'gpu-b' (ED25519) to the list of known hosts.",
    "srun: Step created for job 12",
    "3 more processes have sent help message help-mpi-btl-base.txt",
    "Note: This test measures full round-trip latency",
    "",
    "#",
];
const DEBUG_NOISE: usize = 2;

fn logs() -> Vec<String> {
    let names = [
        "shmem_put_latency.2pe",
        "alltoall_on_stream.1pe",
        "alltoall_latency.2pe",
        "shmem_put_bw.machine.2pe",
        "stream_latency.ownflags.2pe",
        "shmem_atomic_latency.2pe",
    ];
    names.map(recorded).into_iter().chain([NCCL, FFT].map(String::from)).collect()
}

fn read(bytes: &[u8]) -> Vec<Run> {
    logs::read("a", bytes, LogHints::default()).unwrap_or_default()
}

fn values(runs: &[Run]) -> Vec<String> {
    let values = runs.iter().flat_map(Run::values);
    values
        .map(|(series, size, metric, value)| {
            format!("{} {size:?} {} {}", series.labels, metric.name, value.printed())
        })
        .collect()
}

/// What is done to one line: noise before it, or in it at some share of its length.
type Damage = Option<(usize, Option<f64>)>;

fn damage(log: &str, prefix: &str, damages: &[Damage]) -> String {
    // A host's name can be cut off a half word only if it has been seen whole.
    let mut damaged = format!("{prefix}{}\n", NOISE[0]);
    for (line, damage) in log.lines().zip(damages.iter().cycle()) {
        let is_row = line.trim_start().starts_with(|c: char| c.is_ascii_digit());
        damaged += &match *damage {
            Some((noise, Some(share))) if is_row => {
                let (start, rest) = line.split_at((line.len() as f64 * share) as usize);
                match NOISE[..DEBUG_NOISE].get(noise) {
                    Some(debug) if start.trim().contains(' ') => {
                        format!("{prefix}{start}{debug}\n{prefix}{rest}\n")
                    }
                    None if rest.starts_with(' ')
                        && !start.trim().is_empty()
                        && !prefix.starts_with('>') =>
                    {
                        format!("{prefix}{start}{prefix}{rest}\n")
                    }
                    _ => format!("{prefix}{line}\n"),
                }
            }
            Some((noise, _)) => format!("{prefix}{}\n{prefix}{line}\n", NOISE[noise]),
            None => format!("{prefix}{line}\n"),
        };
    }
    damaged
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, max_shrink_iters: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn prefixes_and_noise_never_change_the_values(
        log in prop::sample::select(logs()),
        prefix in prop::sample::select(&PREFIXES[..]),
        damages in prop::collection::vec(prop::option::of((0..NOISE.len(), prop::option::of(0.0..1.0))), 1..40),
    ) {
        let damaged = damage(&log, prefix, &damages);
        let runs = read(damaged.as_bytes());
        prop_assert_eq!(values(&runs), values(&read(log.as_bytes())), "{}", damaged);
        prop_assert_eq!(runs.iter().map(Run::status).collect::<Vec<_>>(), [Status::Ok], "{}", damaged);
    }

    #[test]
    fn stray_bytes_never_panic(log in prop::sample::select(logs()), edits in prop::collection::vec((0.0..1.0, any::<u8>()), 1..30)) {
        let mut bytes = log.clone().into_bytes();
        for (share, byte) in &edits {
            bytes[(log.len() as f64 * share) as usize] = *byte;
        }
        let rows: usize = read(&bytes).iter().map(|run| run.printed_rows).sum();
        prop_assert!(rows <= log.lines().count() + edits.len());
    }
}

#[test]
fn a_cut_at_any_byte_never_yields_a_wrong_value() {
    for log in logs() {
        let whole = values(&read(log.as_bytes()));
        for end in 0..log.len() {
            let runs = read(&log.as_bytes()[..end]);
            let found = values(&runs);
            let context = || &log[end.saturating_sub(150)..end];
            assert!(found.iter().all(|value| whole.contains(value)), "cut after: {}", context());
            assert!(
                runs.iter().all(|run| run.status() <= Status::Incomplete),
                "cut after: {}",
                context()
            );
            assert!(
                found.len() == whole.len() || runs.iter().all(|run| run.status() != Status::Ok),
                "ok though cut after: {}",
                context()
            );
        }
    }
}
