//! Whether a problem can fit in the GPUs' memory.

use crate::model::{Bytes, Gpu, Instance};
use crate::suites::Benchmark;
use crate::util::{Error, Result, builtin, text};

pub struct GpuMemory {
    size: Bytes,
    /// None where the instance type is not known.
    gpu: Option<String>,
}

impl GpuMemory {
    /// Without an instance type, only what fits no known GPU can be refused.
    pub fn load(instance: Option<&Instance>) -> Result<Option<Self>> {
        let mut gpus: Vec<Gpu> = builtin::catalogue("gpus.yaml")?;
        gpus.retain(|gpu| instance.is_none_or(|instance| gpu.instances.contains(&instance.name)));
        let largest = gpus.into_iter().max_by_key(|gpu| gpu.memory_gib);
        Ok(largest.and_then(|gpu| {
            Some(Self { size: Bytes(gpu.memory_gib? << 30), gpu: instance.map(|_| gpu.name) })
        }))
    }

    /// `needed` is the least that each GPU must hold.
    pub fn check_holds(&self, benchmark: &Benchmark, needed: Bytes, nodes: u32) -> Result<()> {
        if needed <= self.size {
            return Ok(());
        }
        let has = match &self.gpu {
            Some(name) => format!("each {name} has {}", self.size),
            None => format!("no known GPU has over {}", self.size),
        };
        let times = needed.0.div_ceil(self.size.0);
        let remedy = match benchmark.honours("size") {
            true => format!("choose a smaller `size`, or at least {times} times as many GPUs"),
            false => "choose fewer `tokens`, or a smaller `hidden`".to_owned(),
        };
        let (nodes, needed) = (text::count(nodes as usize, "node"), needed.rounded());
        Err(Error::new(format!("on {nodes} it needs at least {needed} on each GPU, and {has}"))
            .hint(remedy))
    }
}
