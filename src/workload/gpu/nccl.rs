//! NCCL: collectives and grouped sends among the ranks of a `World`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use super::library::{self, functions};
use super::{Span, Stream};
use crate::world::{Collective, World};
use crate::{Job, Result};

type Pointer = *mut c_void;

#[repr(C)]
struct UniqueId([u8; 128]);

functions!(Functions {
    fn ncclGetVersion(*mut c_int) -> c_int;
    fn ncclGetErrorString(c_int) -> *const c_char;
    fn ncclGetUniqueId(*mut UniqueId) -> c_int;
    fn ncclCommInitRank(*mut Pointer, c_int, UniqueId, c_int) -> c_int;
    fn ncclGroupStart() -> c_int;
    fn ncclGroupEnd() -> c_int;
    fn ncclSend(Pointer, usize, c_int, c_int, Pointer, Pointer) -> c_int;
    fn ncclRecv(Pointer, usize, c_int, c_int, Pointer, Pointer) -> c_int;
    fn ncclBroadcast(Pointer, Pointer, usize, c_int, c_int, Pointer, Pointer) -> c_int;
    fn ncclAllGather(Pointer, Pointer, usize, c_int, Pointer, Pointer) -> c_int;
    fn ncclAllReduce(Pointer, Pointer, usize, c_int, c_int, Pointer, Pointer) -> c_int;
    fn ncclReduceScatter(Pointer, Pointer, usize, c_int, c_int, Pointer, Pointer) -> c_int;
});

const SUM: c_int = 0;
const BYTE: c_int = 1;

/// `ncclDataType_t`
#[derive(Clone, Copy)]
pub enum Number {
    Float32 = 7,
    Float64 = 8,
    Bfloat16 = 9,
}

#[derive(Clone, Copy)]
pub struct Nccl(Functions);

/// Never destroyed: that waits for the other ranks, which may have failed.
pub struct Communicator {
    nccl: Nccl,
    handle: Pointer,
    rank: usize,
    size: usize,
}

impl Nccl {
    /// On every rank or on none.
    pub fn load(job: &mut Job) -> Result<Self> {
        let library =
            library::open(&["libnccl.so.2"], "install NCCL, or add `nccl` to the image's profile");
        let nccl = Self(job.world.agree(library.and_then(Functions::bind))?);
        job.log.library("nccl", nccl.version());
        Ok(nccl)
    }

    pub fn version(&self) -> [i32; 3] {
        let mut code = 0;
        // SAFETY: it writes one int.
        unsafe { (self.0.ncclGetVersion)(&mut code) };
        [code / 10_000, code / 100 % 100, code % 100]
    }

    fn check(&self, status: c_int) -> Result {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: for any status, it returns a static string.
        let said = unsafe { CStr::from_ptr((self.0.ncclGetErrorString)(status)) };
        Err(format!("NCCL failed: {}", said.to_string_lossy()))
    }

    /// All of the group's ranks call it together.
    pub fn join(self, group: &World) -> Result<Communicator> {
        let (rank, size) = (group.rank(), group.size());
        let (mut id, mut handle) = (UniqueId([0; 128]), null_mut());
        if rank == 0 {
            // SAFETY: it fills the 128 bytes.
            self.check(unsafe { (self.0.ncclGetUniqueId)(&mut id) })?;
        }
        group.broadcast(0, &mut id.0);
        // SAFETY: it writes one handle.
        self.check(unsafe {
            (self.0.ncclCommInitRank)(&mut handle, size as c_int, id, rank as c_int)
        })?;
        Ok(Communicator { nccl: self, handle, rank, size })
    }
}

impl Communicator {
    /// The address of an `ncclComm_t`, for a library that takes one and may keep it.
    pub(super) fn handle(&self) -> Pointer {
        Box::into_raw(Box::new(self.handle)).cast()
    }

    /// One group, in whose step i this rank r sends to r + i and receives from r - i.
    pub fn exchange(
        &self,
        stream: &Stream,
        to: impl Fn(usize) -> Span,
        from: impl Fn(usize) -> Span,
    ) -> Result {
        let (nccl, stream) = (self.nccl, stream.raw().cast());
        // SAFETY: the communicator is never destroyed, and the spans are device memory.
        unsafe {
            nccl.check((nccl.0.ncclGroupStart)())?;
            for step in 0..self.size {
                let [receiver, sender] =
                    [step, self.size - step].map(|step| (self.rank + step) % self.size);
                for (call, span, peer) in [
                    (nccl.0.ncclSend, to(receiver), receiver),
                    (nccl.0.ncclRecv, from(sender), sender),
                ] {
                    if span.bytes > 0 {
                        nccl.check(call(
                            span.pointer(),
                            span.bytes,
                            BYTE,
                            peer as c_int,
                            self.handle,
                            stream,
                        ))?;
                    }
                }
            }
            nccl.check((nccl.0.ncclGroupEnd)())
        }
    }

    /// Reductions are sums.
    pub fn run(
        &self,
        stream: &Stream,
        collective: Collective,
        number: Number,
        send: Span,
        receive: Span,
    ) -> Result {
        let width = match number {
            Number::Bfloat16 => 2,
            Number::Float32 => 4,
            Number::Float64 => 8,
        };
        let (count, kind) = (send.bytes.min(receive.bytes) / width, number as c_int);
        let (calls, raw, from, to) =
            (self.nccl.0, stream.raw().cast(), send.pointer(), receive.pointer());
        // SAFETY: as in `exchange`.
        self.nccl.check(unsafe {
            match collective {
                Collective::AllReduce => {
                    (calls.ncclAllReduce)(from, to, count, kind, SUM, self.handle, raw)
                }
                Collective::AllGather => {
                    (calls.ncclAllGather)(from, to, count, kind, self.handle, raw)
                }
                Collective::ReduceScatter => {
                    (calls.ncclReduceScatter)(from, to, count, kind, SUM, self.handle, raw)
                }
                Collective::AllToAll => {
                    return self.exchange(
                        stream,
                        |peer| send.nth(peer, self.size),
                        |peer| receive.nth(peer, self.size),
                    );
                }
            }
        })
    }

    pub fn broadcast(&self, stream: &Stream, root: usize, span: Span) -> Result {
        let (data, stream) = (span.pointer(), stream.raw().cast());
        // SAFETY: as in `exchange`.
        self.nccl.check(unsafe {
            (self.nccl.0.ncclBroadcast)(
                data,
                data,
                span.bytes,
                BYTE,
                root as c_int,
                self.handle,
                stream,
            )
        })
    }
}
