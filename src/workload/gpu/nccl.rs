//! NCCL: collectives and grouped sends among the ranks of a `World`.
//!
//! Each call checks this rank's buffers. That the other ranks pass matching sizes can't be checked
//! without a message, which would be timed; they compute them from the same options.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;

use super::bindings::bindings;
use super::{DataType, Span, Stream, checked_cast, invalid_call, library};
use crate::direction::Direction;
use crate::error::Result;
use crate::job::Job;
use crate::world::{Collective, World};

bindings! {
    header "nccl.h";
    type ncclResult_t = c_int;
    type ncclComm_t = *mut c_void;
    type ncclDataType_t = c_int;
    type ncclRedOp_t = c_int;
    type cudaStream_t = *mut c_void;
    struct ncclUniqueId {
        internal: [c_char; NCCL_UNIQUE_ID_BYTES],
    }
    const NCCL_UNIQUE_ID_BYTES: usize = 128;
    const ncclSuccess: ncclResult_t = 0;
    const ncclSum: ncclRedOp_t = 0;
    const ncclUint8: ncclDataType_t = 1;
    const ncclFloat32: ncclDataType_t = 7;
    const ncclFloat64: ncclDataType_t = 8;
    const ncclBfloat16: ncclDataType_t = 9;
    functions Functions {
        fn ncclGetVersion(*mut c_int) -> ncclResult_t;
        fn ncclGetErrorString(ncclResult_t) -> *const c_char;
        fn ncclGetUniqueId(*mut ncclUniqueId) -> ncclResult_t;
        fn ncclCommInitRank(*mut ncclComm_t, c_int, ncclUniqueId, c_int) -> ncclResult_t;
        fn ncclGroupStart() -> ncclResult_t;
        fn ncclGroupEnd() -> ncclResult_t;
        fn ncclSend(*const c_void, usize, ncclDataType_t, c_int, ncclComm_t, cudaStream_t) -> ncclResult_t;
        fn ncclRecv(*mut c_void, usize, ncclDataType_t, c_int, ncclComm_t, cudaStream_t) -> ncclResult_t;
        fn ncclBroadcast(
            *const c_void, *mut c_void, usize, ncclDataType_t, c_int, ncclComm_t, cudaStream_t,
        ) -> ncclResult_t;
        fn ncclAllGather(
            *const c_void, *mut c_void, usize, ncclDataType_t, ncclComm_t, cudaStream_t,
        ) -> ncclResult_t;
        fn ncclAllReduce(
            *const c_void, *mut c_void, usize, ncclDataType_t, ncclRedOp_t, ncclComm_t, cudaStream_t,
        ) -> ncclResult_t;
        fn ncclReduceScatter(
            *const c_void, *mut c_void, usize, ncclDataType_t, ncclRedOp_t, ncclComm_t, cudaStream_t,
        ) -> ncclResult_t;
    }
}

#[derive(Clone, Copy)]
pub struct Nccl {
    functions: Functions,
    pub version: [i32; 3],
}

/// Never destroyed: that waits for the other ranks, which may have failed.
pub struct Communicator {
    functions: Functions,
    handle: ncclComm_t,
    rank: usize,
    size: usize,
}

impl Functions {
    fn check(&self, status: ncclResult_t) -> Result {
        if status == ncclSuccess {
            return Ok(());
        }
        // SAFETY: for any status, it returns a static string.
        let message = unsafe { CStr::from_ptr((self.ncclGetErrorString)(status)) };
        Err(format!("NCCL failed: {}", message.to_string_lossy()))
    }
}

impl Nccl {
    /// On every rank or on none.
    pub fn load(job: &mut Job) -> Result<Self> {
        let nccl = job.world.agree(Self::open())?;
        job.log.library("nccl", nccl.version);
        Ok(nccl)
    }

    fn open() -> Result<Self> {
        let remedy = "install NCCL, or add `nccl` to the image's profile";
        let (functions, mut code) =
            (Functions::bind(library::open(&["libnccl.so.2"], remedy)?)?, 0);
        // SAFETY: it writes one int.
        functions.check(unsafe { (functions.ncclGetVersion)(&mut code) })?;
        Ok(Self { functions, version: [code / 10_000, code / 100 % 100, code % 100] })
    }

    /// All of the group's ranks call it together.
    pub fn join(self, group: &World) -> Result<Communicator> {
        let (functions, rank, size) = (self.functions, group.rank(), group.size());
        let (mut id, mut handle) =
            (ncclUniqueId { internal: [0; NCCL_UNIQUE_ID_BYTES] }, null_mut());
        if rank == 0 {
            // SAFETY: it fills one id.
            functions.check(unsafe { (functions.ncclGetUniqueId)(&mut id) })?;
        }
        group.broadcast::<u8>(0, bytemuck::cast_slice_mut(&mut id.internal));
        // SAFETY: it writes one handle.
        functions.check(unsafe {
            (functions.ncclCommInitRank)(&mut handle, checked_cast(size)?, id, checked_cast(rank)?)
        })?;
        Ok(Communicator { functions, handle, rank, size })
    }
}

/// The elements of one block, if the spans hold exactly the blocks that `collective` sends and
/// receives. They may overlap only as NCCL's in-place form does.
fn check_blocks(
    collective: Collective,
    data_type: DataType,
    [send, receive]: [Span; 2],
    rank: usize,
    ranks: usize,
) -> Result<usize> {
    let (sent, received) = match collective {
        Collective::AllReduce => (send, receive),
        Collective::AllGather => (send, receive.nth(rank, ranks)?),
        Collective::ReduceScatter => (send.nth(rank, ranks)?, receive),
        Collective::AllToAll => (send.nth(rank, ranks)?, receive.nth(rank, ranks)?),
    };
    let count = sent.bytes() / data_type.bytes();
    for block in [sent, received] {
        if block.array(&[count], data_type.bytes())? != block {
            return Err(invalid_call(format!(
                "{collective:?} on {ranks} ranks can't send {} bytes and receive {}",
                send.bytes(),
                receive.bytes()
            )));
        }
    }
    if sent != received || collective == Collective::AllToAll {
        send.check_disjoint(receive)?;
    }
    Ok(count)
}

impl Communicator {
    /// The address of an `ncclComm_t`, for a library that takes one and may keep it.
    pub(super) fn handle(&self) -> *mut c_void {
        Box::into_raw(Box::new(self.handle)).cast()
    }

    /// One group, in whose step i this rank r sends to r + i and receives from r - i.
    pub fn exchange<'a>(
        &self,
        stream: &Stream,
        to: impl Fn(usize) -> Result<Span<'a>>,
        from: impl Fn(usize) -> Result<Span<'a>>,
    ) -> Result {
        // The spans come first, so that a refused one leaves no half of a group queued.
        let to = (0..self.size).map(to).collect::<Result<Vec<_>>>()?;
        let from = (0..self.size).map(from).collect::<Result<Vec<_>>>()?;
        if to[self.rank].bytes() != from[self.rank].bytes() {
            return Err(invalid_call("a rank sends itself another size than it receives"));
        }
        let (functions, handle, stream) = (&self.functions, self.handle, stream.raw().cast());
        // SAFETY: it takes no arguments, and the group is ended below.
        functions.check(unsafe { (functions.ncclGroupStart)() })?;
        let queued = (0..self.size).try_for_each(|step| {
            let [receiver, sender] =
                [step, self.size - step].map(|step| (self.rank + step) % self.size);
            let (sent, received) = (to[receiver], from[sender]);
            if sent.bytes() > 0 {
                let (data, peer) = (sent.pointer(), checked_cast(receiver)?);
                // SAFETY: it reads the bytes of the span.
                functions.check(unsafe {
                    (functions.ncclSend)(data, sent.bytes(), ncclUint8, peer, handle, stream)
                })?;
            }
            if received.bytes() > 0 {
                let (data, peer) = (received.pointer(), checked_cast(sender)?);
                // SAFETY: it writes the bytes of the span.
                functions.check(unsafe {
                    (functions.ncclRecv)(data, received.bytes(), ncclUint8, peer, handle, stream)
                })?;
            }
            Ok(())
        });
        // SAFETY: the group was started above, and its spans are still borrowed.
        queued.and(functions.check(unsafe { (functions.ncclGroupEnd)() }))
    }

    /// An exchange, forward from the first spans to the second, and inverse the other way.
    pub fn transpose<'a>(
        &self,
        stream: &Stream,
        direction: Direction,
        first: impl Fn(usize) -> Result<Span<'a>>,
        second: impl Fn(usize) -> Result<Span<'a>>,
    ) -> Result {
        match direction {
            Direction::Forward => self.exchange(stream, first, second),
            Direction::Inverse => self.exchange(stream, second, first),
        }
    }

    /// Reductions are sums.
    pub fn run(
        &self,
        stream: &Stream,
        collective: Collective,
        data_type: DataType,
        send: Span,
        receive: Span,
    ) -> Result {
        let count = check_blocks(collective, data_type, [send, receive], self.rank, self.size)?;
        let data_type = match data_type {
            DataType::Bfloat16 => ncclBfloat16,
            DataType::Float32 => ncclFloat32,
            DataType::Float64 => ncclFloat64,
        };
        let (functions, handle, raw) = (&self.functions, self.handle, stream.raw().cast());
        let (from, to) = (send.pointer(), receive.pointer());
        // SAFETY: each span holds as many blocks of `count` elements as the collective uses.
        functions.check(unsafe {
            match collective {
                Collective::AllReduce => {
                    (functions.ncclAllReduce)(from, to, count, data_type, ncclSum, handle, raw)
                }
                Collective::AllGather => {
                    (functions.ncclAllGather)(from, to, count, data_type, handle, raw)
                }
                Collective::ReduceScatter => {
                    (functions.ncclReduceScatter)(from, to, count, data_type, ncclSum, handle, raw)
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
        let (data, root, stream) = (span.pointer(), checked_cast(root)?, stream.raw().cast());
        let functions = &self.functions;
        // SAFETY: it reads or writes the bytes of the span. NCCL refuses a root that is no rank.
        functions.check(unsafe {
            (functions.ncclBroadcast)(
                data,
                data,
                span.bytes(),
                ncclUint8,
                root,
                self.handle,
                stream,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::world::Collective::{AllGather, AllReduce, AllToAll, ReduceScatter};

    /// On the second of four ranks.
    fn check(collective: Collective, spans: [Span; 2]) -> Result<usize> {
        check_blocks(collective, DataType::Float32, spans, 1, 4)
    }

    #[test]
    fn each_collective_takes_only_its_own_sizes() {
        let cases =
            [(AllReduce, 8, 8), (AllGather, 8, 32), (ReduceScatter, 32, 8), (AllToAll, 32, 32)];
        for (collective, send, receive) in cases {
            let count =
                |send, receive| check(collective, [Span::fake(0, send), Span::fake(1, receive)]);
            assert_eq!(count(send, receive), Ok(2), "{collective:?}");
            assert!(count(send, receive / 2).is_err(), "{collective:?}");
            assert!(count(send / 2, receive).is_err(), "{collective:?}");
            assert!(count(send / 4, receive / 4).is_err(), "{collective:?} of half an element");
        }
    }

    #[test]
    fn spans_overlap_only_in_this_ranks_block() {
        let whole = Span::fake(0, 32);
        let [other_block, block] = [0, 1].map(|rank| whole.nth(rank, 4).unwrap());
        assert_eq!(check(AllReduce, [whole, whole]), Ok(8));
        assert_eq!(check(AllGather, [block, whole]), Ok(2));
        assert_eq!(check(ReduceScatter, [whole, block]), Ok(2));
        assert!(check(ReduceScatter, [whole, other_block]).is_err());
        assert!(check(AllToAll, [whole, whole]).is_err());
    }
}
