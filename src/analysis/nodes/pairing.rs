//! Which nodes meet in each round. No node is in two pairs of one round, so all can run at once.

use std::collections::HashSet;

use super::check::{NodeCheck, Pair};
use super::scores::Scores;
use crate::analysis::statistics::median;

/// Of a switch whose uplink is in doubt.
const WITNESSES: usize = 4;

impl NodeCheck {
    /// For a round from 1, given the trials of those before it.
    pub fn pairs(&self, round: usize) -> Vec<Pair> {
        match round {
            1 => self.near_pairs(),
            _ if round <= self.screenings() => self.far_pairs(),
            _ => self.retrials(round == self.screenings() + 1),
        }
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

    /// Each suspect with a cleared node: first the nearest, and then one under another switch.
    fn retrials(&self, is_near: bool) -> Vec<Pair> {
        let screened = Self {
            trials: self
                .trials
                .iter()
                .filter(|trial| trial.round <= self.screenings())
                .cloned()
                .collect(),
            ..self.clone()
        };
        let (scores, met, doubt) = (Scores::of(&screened), self.met(), self.limit() / 2.0);
        let (mut suspects, mut cleared): (Vec<_>, Vec<_>) =
            (0..self.nodes.len()).partition(|node| scores.min_excess(*node) > doubt);
        for leaf in self.leaves() {
            let far = leaf
                .iter()
                .flat_map(|node| &scores.of_node[*node])
                .filter(|(_, other)| self.leaf(*other) != self.leaf(leaf[0]))
                .filter(|(_, other)| scores.min_excess(*other) <= doubt);
            let far = Vec::from_iter(far.map(|(trial, _)| scores.excess[*trial]));
            if far.len() > 1
                && 2 * far.iter().filter(|excess| **excess > doubt).count() > far.len()
                && median(far) > doubt
            {
                suspects.extend(leaf.iter().filter(|node| cleared.contains(node)).take(WITNESSES));
                cleared.retain(|node| !leaf.contains(node));
            }
        }
        let partner = |suspect: usize| {
            let rank = |other: usize| {
                let is_under_same_switch = self.distance([suspect, other]) == 0;
                (
                    is_under_same_switch != is_near,
                    met.contains(&[suspect, other]),
                    self.distance([suspect, other]),
                )
            };
            let reachable = (0..cleared.len()).filter(|at| self.can_meet(suspect, cleared[*at]));
            let best = reachable.min_by_key(|at| rank(cleared[*at]))?;
            Some([suspect, cleared.swap_remove(best)])
        };
        suspects.into_iter().filter_map(partner).collect()
    }
}
