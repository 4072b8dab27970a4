//! This host's memory and cores, and a rank's share of them.

use crate::error::Result;
use crate::world::World;

pub fn name() -> String {
    let name = std::fs::read_to_string("/proc/sys/kernel/hostname");
    name.as_deref().map_or("localhost", str::trim).to_owned()
}

/// Gives this rank `threads`, or else its share of the cores. Returns their number.
pub fn start_threads(world: &World, threads: Option<u16>) -> Result<usize> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let share = (cores / world.neighbours().len()).max(1);
    let threads = threads.map_or(share, usize::from);
    let started = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
    world.agree(started.map_err(|error| format!("{error}; ask for fewer --threads")))?;
    Ok(threads)
}

/// A line of /proc/meminfo, in bytes.
pub fn memory(key: &str) -> Option<usize> {
    let lines = std::fs::read_to_string("/proc/meminfo").ok()?;
    let line = lines.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?;
    Some(line.split_whitespace().next()?.parse::<usize>().ok()? * 1024)
}

/// Linux grants more memory than it has and kills the process later, with no message.
pub fn check_room(world: &World, bytes: usize) -> Result {
    let needed = bytes.saturating_mul(world.neighbours().len());
    world.agree(check_fit(needed, memory("MemAvailable").unwrap_or(usize::MAX), &name()))
}

pub fn check_fit(needed: usize, free: usize, place: &str) -> Result {
    if needed > free {
        return Err(format!(
            "it needs {} MiB on {place}, which has {} MiB free; use a smaller size or more nodes",
            needed >> 20,
            free >> 20
        ));
    }
    Ok(())
}
