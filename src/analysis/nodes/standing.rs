//! Whether the trials so far clear a node or an uplink, show it to be at fault, or do neither.
//!
//! A node is asked two questions: are its pairs' fastest launches slow, and are many of its launches
//! delayed? Both tests count, and compare with this cluster's healthy pairs, so they assume no shape of noise.

use statrs::distribution::{Binomial, DiscreteCDF};

use super::check::{NodeCheck, Pair};
use super::scores::{MAX_LUCK, Score, ScoredPair, Scores};
use crate::analysis::statistics::{extremes, median, p_value_of_failures};

/// The probability with which one question may name some healthy node of a check. It is low, since
/// both questions are asked again after each round.
const FALSE_ALARM: f64 = 0.005;
/// To be cleared, a node must show that it doesn't delay this share of the launches that noise spares.
const FAULTY_SHARE: f64 = 0.5;
/// The p-value that shows so. A node that delays more than that share is far less likely to pass.
const FALSE_PASS: f64 = 0.05;
/// Bad routes cost a pair less than this excess, which is about 50%.
const BEYOND_ROUTING: f64 = 0.4;
/// Its first pairs made a node a suspect, so only new ones can bear that out.
const MIN_RETRIALS: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Cleared,
    Suspect,
    AtFault,
}

pub struct Standings<'a> {
    check: &'a NodeCheck,
    pub scores: Scores,
    pub nodes: Vec<Standing>,
    /// For each node, whether most launches of one of its pairs were fast. A pair with any other
    /// node says nothing of the partner.
    pub can_work: Vec<bool>,
    /// The pairs of which some launch failed.
    with_failures: Vec<Pair>,
}

/// The delayed launches, and all launches.
fn tally(pairs: &[&ScoredPair]) -> (usize, usize) {
    let scores = pairs.iter().map(|pair| pair.score);
    scores.fold((0, 0), |sum, score| (sum.0 + score.delayed, sum.1 + score.launches))
}

fn levels<'a>(pairs: &'a [&ScoredPair]) -> impl Iterator<Item = f64> + 'a {
    pairs.iter().map(|pair| pair.score.level)
}

impl<'a> Standings<'a> {
    pub fn of(check: &'a NodeCheck) -> Self {
        let all = 0..check.nodes.len();
        let nodes = vec![Standing::Suspect; all.len()];
        let scores = Scores::of(check);
        let can_work = |node: usize| {
            check.loss_of(node).is_none()
                && scores
                    .pairs_of(node, |_| true)
                    .iter()
                    .any(|it| it.is_mostly_within(check.limit()))
        };
        let can_work = all.clone().map(can_work).collect();
        let has_failure = |pair: &&ScoredPair| pair.excesses.contains(&f64::INFINITY);
        let with_failures =
            scores.pairs.iter().filter(has_failure).map(|pair| pair.nodes).collect();
        let mut standings = Self { check, scores, nodes, can_work, with_failures };

        let (delayed, launches) = tally(&standings.pairs_among(|node| standings.can_work[node]));
        let noise = delayed as f64 / launches.max(1) as f64;
        let faulty_share = noise + (1.0 - noise) * FAULTY_SHARE;
        for node in all {
            if check.loss_of(node).is_some() {
                standings.nodes[node] = Standing::AtFault;
            } else if standings.is_clear(node, faulty_share) {
                standings.nodes[node] = Standing::Cleared;
            }
        }

        let healthy = standings.pairs_among(|node| standings.is_cleared(node));
        let suspects = standings.nodes_that_are(Standing::Suspect);
        let at_fault = Vec::from_iter(suspects.filter(|it| standings.is_at_fault(*it, &healthy)));
        at_fault.into_iter().for_each(|node| standings.nodes[node] = Standing::AtFault);
        standings
    }

    pub fn nodes_that_are(&self, standing: Standing) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |node| self.nodes[*node] == standing)
    }

    fn is_cleared(&self, node: usize) -> bool {
        self.nodes[node] == Standing::Cleared
    }

    /// Of the nodes under one switch, with the median level of their pairs that leave it.
    pub fn of_uplink(&self, leaf: &[usize]) -> (Standing, f64) {
        let is_outside = |node: usize| self.is_cleared(node) && !leaf.contains(&node);
        let witnesses = leaf.iter().filter(|node| self.can_work[**node]);
        let leaving =
            Vec::from_iter(witnesses.flat_map(|node| self.scores.pairs_of(*node, is_outside)));
        let (level, limit) = (median(levels(&leaving)), self.check.limit());
        if leaving.len() < 2 || level <= limit || extremes(levels(&leaving)).0 <= limit / 2.0 {
            return (Standing::Cleared, level);
        }
        let others = self.pairs_among(is_outside);
        let is_shown = self.is_significant(p_value_of_levels(&leaving, &others));
        (if is_shown { Standing::AtFault } else { Standing::Suspect }, level)
    }

    fn pairs_among(&self, counts: impl Fn(usize) -> bool) -> Vec<&ScoredPair> {
        self.scores.pairs.iter().filter(|pair| pair.nodes.into_iter().all(&counts)).collect()
    }

    fn is_retried(&self, node: usize) -> bool {
        let rounds = self.scores.trials_of[node].iter().map(|(at, _)| self.check.trials[*at].round);
        rounds.filter(|round| *round > self.check.screenings()).count() >= MIN_RETRIALS
    }

    fn is_clear(&self, node: usize, faulty_share: f64) -> bool {
        let limit = self.check.limit();
        let mut pairs = self.scores.pairs_of(node, |partner| self.can_work[partner]);
        let is_fast = extremes(levels(&pairs)).0 <= limit / 2.0
            || self.is_retried(node) && median(levels(&pairs)) <= limit;

        // A pair that was slow throughout looks steady even if the node delayed every launch.
        pairs.retain(|pair| pair.score.level <= limit || pair.score.level.is_infinite());
        let (delayed, launches) = tally(&pairs);
        let if_faulty = Binomial::new(faulty_share, launches as u64).expect("it is a share");
        let is_steady = delayed == 0 || if_faulty.cdf(delayed as u64) <= FALSE_PASS;

        // It may have broken since its good pairs.
        let latest =
            self.scores.trials_of[node].iter().rfind(|(_, partner)| self.can_work[*partner]);
        let still_works = |(at, _): &(usize, usize)| {
            let level = Score::of(&self.scores.excesses[*at], limit).level;
            !self.check.trials[*at].has_failed() && level <= limit.max(BEYOND_ROUTING)
        };
        is_fast && is_steady && latest.is_some_and(still_works) && !self.is_in_every_failure(node)
    }

    /// Whether launches failed with several of its partners, and in no pair without it.
    fn is_in_every_failure(&self, node: usize) -> bool {
        self.with_failures.len() > 1 && self.with_failures.iter().all(|pair| pair.contains(&node))
    }

    /// `healthy` has the pairs of two cleared nodes.
    fn is_at_fault(&self, node: usize, healthy: &[&ScoredPair]) -> bool {
        let own = self.scores.pairs_of(node, |partner| self.is_cleared(partner));
        if !self.is_retried(node) || own.len() < 2 {
            return false;
        }
        let is_slow = median(levels(&own)) > self.check.limit()
            && (self.is_significant(p_value_of_levels(&own, healthy))
                || self.is_far_behind(node, &own, healthy));
        is_slow || self.is_significant(p_value_of_delays(own, healthy))
    }

    /// For a node that has run out of new partners before a count of pairs could show anything.
    fn is_far_behind(&self, node: usize, own: &[&ScoredPair], healthy: &[&ScoredPair]) -> bool {
        let cleared = Vec::from_iter(self.nodes_that_are(Standing::Cleared));
        let partners =
            cleared.iter().filter(|it| self.check.fabric(**it) == self.check.fabric(node));
        let gap = extremes(levels(own)).0 - extremes(levels(healthy)).1;
        own.len() == partners.count() && 2 * cleared.len() > self.nodes.len() && gap > MAX_LUCK
    }

    /// Each node is another try for chance.
    fn is_significant(&self, p_value: f64) -> bool {
        p_value * self.nodes.len() as f64 <= FALSE_ALARM
    }
}

/// The probability that, of pairs in a random order, so few `others` would be behind the fastest of `own`.
fn p_value_of_levels(own: &[&ScoredPair], others: &[&ScoredPair]) -> f64 {
    let fastest = extremes(levels(own)).0;
    let as_slow = levels(others).filter(|level| *level >= fastest).count();
    p_value_of_failures((as_slow, others.len()), (own.len(), own.len()))
}

/// Without the worst of `own`, since a spell of congestion can delay the launches of one pair together.
fn p_value_of_delays(mut own: Vec<&ScoredPair>, others: &[&ScoredPair]) -> f64 {
    let share = |pair: &ScoredPair| pair.score.delayed as f64 / pair.score.launches as f64;
    own.sort_by(|a, b| share(a).total_cmp(&share(b)));
    own.pop();
    let clumping = clumping(others);
    let independent = |(delayed, launches): (usize, usize)| {
        [delayed, launches].map(|count| (count as f64 / clumping).round() as usize).into()
    };
    p_value_of_failures(independent(tally(others)), independent(tally(&own)))
}

/// How many launches tell as much as one independent launch would. It is over 1 where some pairs have
/// more delays than others by lasting luck: Pearson's measure of overdispersion.
fn clumping(pairs: &[&ScoredPair]) -> f64 {
    let (delayed, launches) = tally(pairs);
    if pairs.len() < 2 || delayed == 0 || delayed == launches {
        return 1.0;
    }
    let share = delayed as f64 / launches as f64;
    let deviations = pairs.iter().map(|ScoredPair { score, .. }| {
        let expected = share * score.launches as f64;
        (score.delayed as f64 - expected).powi(2) / (expected * (1.0 - share))
    });
    (deviations.sum::<f64>() / (pairs.len() - 1) as f64).max(1.0)
}
