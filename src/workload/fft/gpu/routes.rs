//! Where each stage of a transform finds and leaves each rank's block.
//!
//! A rank sends from its packed buffer and receives in its Y slab, and in the inverse the other way.
//! Where it can store to a peer, its last stage writes to where the block would have arrived.

use super::layout::Layout;
use crate::error::Result;
use crate::gpu::{Buffer, Gpu, Span};

/// A rank's memory for the exchange. Without an exchange, both are its X slab.
#[derive(Clone, Copy)]
pub struct Mailbox<'a> {
    pub packed: Span<'a>,
    pub y_slab: Span<'a>,
}

#[derive(Clone, Copy)]
pub enum Route {
    /// Forward, from the transform over Z to that over Y. It is never a peer's memory.
    Staging,
    /// Forward, from the transform over Y.
    Outward,
    /// Inverse, from the transform over X.
    Back,
    /// Inverse, to the transform over Y.
    Returned,
}

const ROUTES: [Route; 4] = [Route::Staging, Route::Outward, Route::Back, Route::Returned];

/// One grid: its signal, its spectrum, and the routes between them. Each span has its layout's size.
pub struct Pair<'a> {
    x_slab: Span<'a>,
    own: Mailbox<'a>,
    /// For each route, the address of each rank's block.
    tables: Buffer,
}

impl<'a> Pair<'a> {
    /// `reachable` gives the mailbox of each rank that gets stores.
    pub fn new(
        gpu: &Gpu,
        layout: &Layout,
        x_slab: Span<'a>,
        own: Mailbox<'a>,
        reachable: impl Fn(usize) -> Option<Mailbox<'a>>,
    ) -> Result<Self> {
        let ([x_length, y_length], bytes) =
            (layout.slabs.lengths(), layout.precision.complex_bytes());
        let of_route = |route| (0..layout.slabs.ranks).map(move |peer| (route, peer));
        let blocks = ROUTES.into_iter().flat_map(of_route);
        let blocks =
            blocks.map(|(route, peer)| block(layout, route, own, peer, reachable(peer)).map(Some));
        Ok(Self {
            x_slab: x_slab.array(&[x_length], bytes)?,
            own: Mailbox { y_slab: own.y_slab.array(&[y_length], bytes)?, ..own },
            tables: gpu.upload_addresses(&blocks.collect::<Result<Vec<_>>>()?)?,
        })
    }

    pub fn x_slab(&self) -> Span<'a> {
        self.x_slab
    }

    pub fn y_slab(&self) -> Span<'a> {
        self.own.y_slab
    }

    pub fn has_exchange(&self) -> bool {
        self.own.packed != self.x_slab
    }

    /// A kernel's parameter of the type `Blocks`.
    pub fn blocks(&self, route: Route) -> Result<Span<'a>> {
        self.tables.span().nth(route as usize, ROUTES.len())
    }
}

fn block<'a>(
    Layout { slabs, precision, .. }: &Layout,
    route: Route,
    own: Mailbox<'a>,
    peer: usize,
    of_peer: Option<Mailbox<'a>>,
) -> Result<Span<'a>> {
    let (theirs, rank) = (slabs.on(peer), slabs.rank);
    let (own_planes, their_planes) = (0..slabs.planes(), 0..theirs.planes());
    let of_peer = of_peer.filter(|_| peer == rank || !matches!(route, Route::Staging));
    let (span, place) = match (route, of_peer) {
        (Route::Staging | Route::Outward, Some(to)) => {
            (to.y_slab, theirs.received_from(rank, own_planes))
        }
        (Route::Back, Some(to)) => (to.packed, theirs.packed_for(rank, their_planes)),
        (Route::Back, None) => (own.y_slab, slabs.received_from(peer, their_planes)),
        _ => (own.packed, slabs.packed_for(peer, own_planes)),
    };
    span.slice(place, precision.complex_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spec::common::Precision;

    fn mailbox(rank: usize, bytes: usize) -> Mailbox<'static> {
        let [packed, y_slab] = [0, 1].map(|at| Span::fake(2 * rank as u64 + at, bytes));
        Mailbox { packed, y_slab }
    }

    /// In a grid that its three ranks don't divide.
    fn block_of(
        rank: usize,
        route: Route,
        peer: usize,
        peer_bytes: Option<usize>,
    ) -> Result<Span<'static>> {
        let first = Layout::example([7, 5, 2], false, 3, Precision::Single);
        let layout = Layout { slabs: first.slabs.on(rank), ..first };
        block(&layout, route, mailbox(rank, 240), peer, peer_bytes.map(|it| mailbox(peer, it)))
    }

    #[test]
    fn a_stored_block_lies_where_its_receiver_looks_for_a_sent_one() {
        for (from, to) in (0..3).flat_map(|from| (0..3).map(move |to| (from, to))) {
            let stored = |route| block_of(from, route, to, Some(240)).unwrap();
            let received = |route| block_of(to, route, from, None).unwrap();
            assert_eq!(stored(Route::Outward), received(Route::Back));
            assert_eq!(stored(Route::Back), received(Route::Returned));
            let local = block_of(from, Route::Outward, to, (from == to).then_some(240));
            assert_eq!(Ok(stored(Route::Staging)), local);
        }
    }

    #[test]
    fn a_block_must_fit_its_peers_memory() {
        assert!(block_of(2, Route::Outward, 0, Some(7 * 2 * 2 * 8)).is_ok());
        assert!(block_of(2, Route::Outward, 0, Some(7 * 2 * 2 * 8 - 1)).is_err());
    }
}
