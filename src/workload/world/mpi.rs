//! Ranks that talk through MPI.

use std::ffi::{c_int, c_void};

use half::bf16;
use mpi::Count;
use mpi::collective::{Operation, SystemOperation, UnsafeUserOperation};
use mpi::datatype::{Partition, PartitionMut};
use mpi::environment::Universe;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};

use super::Collective;
use crate::error::Result;

/// A value that can travel between ranks.
pub trait Element: Copy + Default + Equivalence {}
impl<T: Copy + Default + Equivalence> Element for T {}

pub struct World {
    ranks: SimpleCommunicator,
    /// Only the whole world has it. Dropping it finalises MPI, so it comes last.
    _universe: Option<Universe>,
}

impl World {
    /// MPI counts and offsets are 32-bit.
    pub const MAX_EXCHANGE: usize = Count::MAX as usize;

    pub fn join() -> Result<Self> {
        // Other threads compute, but only this one calls MPI.
        let started = mpi::initialize_with_threading(mpi::Threading::Funneled);
        let (universe, _) = started.ok_or("MPI was already initialised")?;
        Ok(Self { ranks: universe.world(), _universe: Some(universe) })
    }

    /// The ranks that give the same `group`, in their order.
    pub fn split(&self, group: usize) -> Self {
        let ranks = self.ranks.split_by_color(Color::with_value(group as c_int));
        Self { ranks: ranks.expect("every rank has a group"), _universe: None }
    }

    pub fn rank(&self) -> usize {
        self.ranks.rank() as usize
    }

    pub fn size(&self) -> usize {
        self.ranks.size() as usize
    }

    pub fn barrier(&self) {
        self.ranks.barrier();
    }

    pub fn abort(&self, code: i32) -> ! {
        self.ranks.abort(code)
    }

    /// For each place, the greatest value of any rank.
    pub fn maxima(&self, values: &[f64]) -> Vec<f64> {
        let mut maxima = values.to_vec();
        self.ranks.all_reduce_into(values, &mut maxima[..], SystemOperation::max());
        maxima
    }

    pub fn broadcast<T: Element>(&self, root: usize, values: &mut [T]) {
        self.ranks.process_at_rank(root as c_int).broadcast_into(values);
    }

    /// Reductions are sums.
    pub fn run<T: Element>(&self, collective: Collective, send: &[T], receive: &mut [T]) {
        self.run_with(collective, send, receive, SystemOperation::sum());
    }

    /// MPI has no such type, so they travel as their bits.
    pub fn run_on_bfloat16(&self, collective: Collective, send: &[u16], receive: &mut [u16]) {
        unsafe extern "C" fn add(
            from: *mut c_void,
            to: *mut c_void,
            count: *mut c_int,
            _: *mut mpi::ffi::MPI_Datatype,
        ) {
            // SAFETY: MPI passes two separate arrays, each of `count` elements of the reduced type.
            let (from, to) = unsafe {
                let count = *count as usize;
                (
                    std::slice::from_raw_parts(from.cast::<bf16>(), count),
                    std::slice::from_raw_parts_mut(to.cast::<bf16>(), count),
                )
            };
            to.iter_mut().zip(from).for_each(|(to, from)| *to += *from);
        }
        // SAFETY: it is used only here, on 16-bit elements.
        self.run_with(collective, send, receive, &unsafe { UnsafeUserOperation::commutative(add) });
    }

    fn run_with<T: Element>(
        &self,
        collective: Collective,
        send: &[T],
        receive: &mut [T],
        sum: impl Operation,
    ) {
        match collective {
            Collective::AllReduce => self.ranks.all_reduce_into(send, receive, sum),
            Collective::AllGather => self.ranks.all_gather_into(send, receive),
            Collective::ReduceScatter => self.ranks.reduce_scatter_block_into(send, receive, sum),
            Collective::AllToAll => self.ranks.all_to_all_into(send, receive),
        }
    }

    /// The address of an `MPI_Comm` of all ranks, for a library that takes one.
    #[cfg(feature = "cuda")]
    pub fn mpi_handle(&self) -> Option<*mut c_void> {
        use mpi::raw::AsRaw;
        // The library may keep the address.
        Some(Box::into_raw(Box::new(self.ranks.as_raw())).cast())
    }

    /// Sends the next `send_counts[r]` elements to each rank r, and receives likewise.
    pub fn all_to_all<T: Element>(
        &self,
        send: &[T],
        send_counts: &[usize],
        receive: &mut [T],
        receive_counts: &[usize],
    ) {
        let (counts, offsets) = layout(send_counts);
        let send = Partition::new(send, counts, offsets);
        let (counts, offsets) = layout(receive_counts);
        let mut receive = PartitionMut::new(receive, counts, offsets);
        self.ranks.all_to_all_varcount_into(&send, &mut receive);
    }
}

fn layout(counts: &[usize]) -> (Vec<Count>, Vec<Count>) {
    let narrow = |count| Count::try_from(count).expect("callers stay within MAX_EXCHANGE");
    let offsets = counts.iter().scan(0, |next, count| Some(std::mem::replace(next, *next + count)));
    (counts.iter().copied().map(narrow).collect(), offsets.map(narrow).collect())
}

pub fn library() -> String {
    let text = mpi::environment::library_version().unwrap_or_default();
    text.split([',', '\n', '\0']).next().unwrap_or_default().trim().to_owned()
}
