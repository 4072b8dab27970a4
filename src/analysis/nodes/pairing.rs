//! Which nodes meet in each round. No node is in two pairs of one round, so all can run at once.

use std::collections::HashSet;

use super::check::{NodeCheck, Pair};
use super::standing::{Standing, Standings};

/// Of a switch whose uplink is in doubt.
const WITNESSES: usize = 4;
/// Up to this many nodes, all take part in each retrial, since a suspect needs healthy pairs to be compared with.
const SMALL_CLUSTER: usize = 12;

impl NodeCheck {
    /// For a round from 1, given the trials of those before it. A retrial has none once no node is in doubt.
    pub fn pairs(&self, round: usize) -> Vec<Pair> {
        let mut pairs = match round {
            1 => self.near_pairs(),
            _ if round <= self.screenings() => self.far_pairs(),
            _ => self.retrials((round - self.screenings()) % 2 == 1),
        };
        let is_lost = |node: &usize| self.loss_of(*node).is_some_and(|lost| lost.round < round);
        pairs.retain(|pair| !pair.iter().any(is_lost));
        pairs
    }

    fn near_pairs(&self) -> Vec<Pair> {
        let leaves = self.leaves();
        let odd = Vec::from_iter(leaves.iter().flat_map(|leaf| &leaf[leaf.len() & !1..]).copied());
        let groups = leaves.iter().map(Vec::as_slice);
        let groups = groups.chain(odd.chunk_by(|a, b| self.can_meet(*a, *b)));
        groups.flat_map(|nodes| nodes.chunks_exact(2)).map(|two| [two[0], two[1]]).collect()
    }

    fn can_meet(&self, node: usize, other: usize) -> bool {
        self.fabric(node) == self.fabric(other)
    }

    /// Each node meets one under another switch, and each switch as many others as it can, so that
    /// a slow uplink is the one thing that its slow pairs have in common.
    fn far_pairs(&self) -> Vec<Pair> {
        let (leaves, met) = (self.leaves(), self.met());
        let mut free: Vec<Vec<usize>> =
            leaves.iter().map(|leaf| leaf.iter().rev().copied().collect()).collect();
        let mut links = vec![vec![0; leaves.len()]; leaves.len()];
        let mut pairs = Vec::new();
        // Whoever sat out the first round goes first.
        let has_met: HashSet<_> = met.iter().flatten().copied().collect();
        free.iter_mut().for_each(|nodes| nodes.sort_by_key(|node| !has_met.contains(node)));
        let urgency =
            |nodes: &Vec<usize>| nodes.last().map(|node| (!has_met.contains(node), nodes.len()));
        while let Some(home) =
            (0..free.len()).filter(|at| !free[*at].is_empty()).max_by_key(|at| urgency(&free[*at]))
        {
            let node = free[home].pop().expect("it is not empty");
            let stranger =
                |leaf: usize| free[leaf].iter().rposition(|other| !met.contains(&[node, *other]));
            let reachable = (0..free.len()).filter(|leaf| self.can_meet(node, leaves[*leaf][0]));
            let choices = reachable.filter_map(|leaf| Some((leaf, stranger(leaf)?)));
            let best = choices.min_by_key(|(leaf, _)| {
                (*leaf == home, links[home][*leaf], std::cmp::Reverse(free[*leaf].len()))
            });
            if let Some((leaf, at)) = best {
                links[home][leaf] += 1;
                links[leaf][home] += 1;
                pairs.push([node, free[leaf].remove(at)]);
            }
        }
        pairs
    }

    fn met(&self) -> HashSet<Pair> {
        self.trials.iter().flat_map(|trial| [trial.pair, [trial.pair[1], trial.pair[0]]]).collect()
    }

    /// Each suspect with a cleared node that it has not met, by turns a near one and a far one.
    fn retrials(&self, is_near: bool) -> Vec<Pair> {
        let standings = Standings::of(self);
        let trials = |node: usize| standings.scores.trials_of[node].len();
        let is = |standing| Vec::from_iter(standings.nodes_that_are(standing));
        let (suspects, cleared) = (is(Standing::Suspect), is(Standing::Cleared));
        let mut witnesses = Vec::new();
        for leaf in self.leaves() {
            if standings.of_uplink(&leaf).0 == Standing::Suspect {
                let mut nodes = Vec::from_iter(leaf.into_iter().filter(|it| cleared.contains(it)));
                nodes.sort_by_key(|node| trials(*node));
                witnesses.extend(nodes.into_iter().take(WITNESSES));
            }
        }
        let mut free = [&suspects[..], &cleared].concat();
        let mut seekers = [&suspects[..], &witnesses].concat();
        if self.nodes.len() <= SMALL_CLUSTER && !seekers.is_empty() {
            seekers.clone_from(&free);
        }
        seekers.sort_by_key(|node| (trials(*node), standings.nodes[*node] == Standing::Cleared));

        let mut pairs = Vec::new();
        for node in seekers {
            let Some(at) = free.iter().position(|other| *other == node) else { continue };
            free.swap_remove(at);
            let is_near = is_near && !witnesses.contains(&node);
            let rank = |other: usize| {
                let met = standings.scores.trials_of[node].iter().filter(|(_, it)| *it == other);
                let is_in_doubt =
                    standings.nodes[other] == Standing::Suspect || witnesses.contains(&other);
                let is_misplaced = (self.leaf(node) == self.leaf(other)) != is_near;
                (met.count(), is_in_doubt, is_misplaced, trials(other), other)
            };
            let reachable = (0..free.len()).filter(|at| self.can_meet(node, free[*at]));
            if let Some(best) = reachable.min_by_key(|at| rank(free[*at])) {
                pairs.push([node, free.swap_remove(best)]);
            }
        }
        pairs
    }
}
