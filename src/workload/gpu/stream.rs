//! Streams, events and graphs, and timing on the device.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::{CudaContext, CudaEvent, CudaGraph, CudaStream, sys};

use super::{driver_error, invalid_call};
use crate::error::Result;
use crate::stopwatch::{Lap, Stopwatch};

/// A graph keeps the addresses that it was given, past the lifetime of any `Span`.
static HAS_CAPTURED: AtomicBool = AtomicBool::new(false);

#[derive(Clone)]
pub struct Stream(Arc<CudaStream>);

/// Never destroyed: with NCCL's work in it, that would wait for the other ranks.
pub struct Graph(&'static CudaGraph);

impl Stream {
    /// A lower `priority` goes first.
    pub(super) fn new(context: &Arc<CudaContext>, priority: i32) -> Result<Self> {
        context.new_stream_with_priority(priority).map(Self).map_err(driver_error)
    }

    pub(super) fn raw(&self) -> sys::CUstream {
        self.0.cu_stream()
    }

    pub fn wait(&self) -> Result {
        self.0.synchronize().map_err(driver_error)
    }

    /// Once this succeeds, no work that was given to any of this GPU's streams can run again.
    pub(super) fn wait_before_freeing(&self) -> Result {
        if HAS_CAPTURED.load(Ordering::Relaxed) {
            return Err(invalid_call("a graph may still use the memory that would be freed"));
        }
        self.0.context().synchronize().map_err(driver_error)
    }

    /// Makes its later work wait for what `other` has queued so far.
    pub fn follow(&self, other: &Self) -> Result {
        self.0.join(&other.0).map_err(driver_error)
    }

    /// Records what `work` queues, without running it.
    pub fn capture(&self, work: impl FnOnce() -> Result) -> Result<Graph> {
        HAS_CAPTURED.store(true, Ordering::Relaxed);
        // NCCL's own threads go on calling CUDA meanwhile.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        self.0.begin_capture(mode).map_err(driver_error)?;
        work()?;
        let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        let graph = self.0.end_capture(flags).map_err(driver_error)?;
        Ok(Graph(Box::leak(Box::new(graph.ok_or("CUDA captured no graph; pass --no-graph")?))))
    }

    pub fn stopwatch(&self) -> Box<dyn Stopwatch> {
        Box::new(Events { stream: self.clone(), events: Vec::new(), labels: Vec::new() })
    }
}

impl Graph {
    pub fn launch(&self) -> Result {
        self.0.launch().map_err(driver_error)
    }
}

struct Events {
    stream: Stream,
    /// Kept from one reading to the next, so that making them costs no time.
    events: Vec<CudaEvent>,
    labels: Vec<&'static str>,
}

impl Stopwatch for Events {
    fn lap(&mut self, label: &'static str) -> Result {
        if self.events.len() == self.labels.len() {
            let timed = Some(sys::CUevent_flags::CU_EVENT_DEFAULT);
            self.events.push(self.stream.0.context().new_event(timed).map_err(driver_error)?);
        }
        self.labels.push(label);
        self.events[self.labels.len() - 1].record(&self.stream.0).map_err(driver_error)
    }

    fn read(&mut self) -> Result<Vec<Lap>> {
        self.stream.wait()?;
        let lap = |(label, pair): (_, &[CudaEvent])| {
            Ok((label, f64::from(pair[0].elapsed_ms(&pair[1]).map_err(driver_error)?) / 1e3))
        };
        self.labels.drain(..).skip(1).zip(self.events.windows(2)).map(lap).collect()
    }
}
