//! How puts are spread over EFA's devices.

/// A put goes through one EFA device, and a GPU may have several. So a long one is sent in pieces.
pub const MAX_PUT_BYTES: usize = 1 << 20;

/// Where every rank began with the same peer, all of a node's puts would queue at that one's devices.
pub fn serving_order(rank: usize, is_reachable: &[bool]) -> Vec<u32> {
    let (mut near, mut far): (Vec<_>, Vec<_>) =
        (0..is_reachable.len() as u32).partition(|peer| is_reachable[*peer as usize]);
    for peers in [&mut far, &mut near] {
        let start = rank.checked_rem(peers.len()).unwrap_or(0);
        peers.rotate_left(start);
    }
    [far, near].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ranks_of_a_node_start_with_different_peers_on_other_nodes() {
        let is_reachable = [true, true, true, false, false, false];
        let orders = [0, 1, 2].map(|rank| serving_order(rank, &is_reachable));
        assert_eq!(orders, [[3, 4, 5, 0, 1, 2], [4, 5, 3, 1, 2, 0], [5, 3, 4, 2, 0, 1]]);
        assert_eq!(serving_order(1, &[true, true]), [1, 0]);
    }
}
