//! Which set of changes to try next, and what the tries so far leave open.
//!
//! It assumes that some set causes the regression, and that any stack with all of that set has it.
//! Each try halves the weight of the sets that still could be that one.

/// A bit for each change.
pub type ChangeSet = u32;

/// Each further member makes a set this much less likely to be the cause.
const ODDS: f64 = 0.1;

#[derive(Clone)]
pub struct Search {
    causes: Vec<ChangeSet>,
    /// The sets that could still be built and tried.
    untried: Vec<ChangeSet>,
    pub all: ChangeSet,
}

fn holds(set: ChangeSet, part: ChangeSet) -> bool {
    set & part == part
}

impl Search {
    /// With all `count` changes known to be bad, and none to be good.
    pub fn new(count: usize, can_be_built: impl Fn(ChangeSet) -> bool) -> Self {
        let all = (1 << count) - 1;
        Self {
            causes: (1..=all).collect(),
            untried: (1..all).filter(|set| can_be_built(*set)).collect(),
            all,
        }
    }

    pub fn untried(&self) -> usize {
        self.untried.len()
    }

    /// None once no try could tell any more.
    pub fn next(&self) -> Option<ChangeSet> {
        let weight = |cause: &ChangeSet| ODDS.powi(cause.count_ones() as i32);
        let whole: f64 = self.causes.iter().map(weight).sum();
        let imbalance = |set: &ChangeSet| {
            let inside = || self.causes.iter().filter(|cause| holds(*set, **cause));
            // The last cause is confirmed by a try of its own, unless it has had one.
            let tells = (1..self.causes.len()).contains(&inside().count()) || self.causes == [*set];
            tells.then(|| {
                ((inside().map(weight).sum::<f64>() - whole / 2.0).abs(), set.count_ones(), *set)
            })
        };
        let best = self
            .untried
            .iter()
            .filter_map(imbalance)
            .min_by(|a, b| a.partial_cmp(b).expect("weights are finite"));
        best.map(|(.., set)| set)
    }

    /// `is_bad` is None for a try that told nothing.
    pub fn record(&mut self, set: ChangeSet, is_bad: Option<bool>) {
        self.untried.retain(|other| *other != set);
        if let Some(is_bad) = is_bad {
            self.causes.retain(|cause| holds(set, *cause) == is_bad);
        }
    }

    /// The cause, if only one is left; otherwise the changes that all of those left lie within.
    /// None is left if the tries contradict each other.
    pub fn answer(&self) -> (ChangeSet, bool) {
        (self.causes.iter().fold(0, |all, cause| all | cause), self.causes.len() == 1)
    }

    /// How it would end if that were the cause, and after how many tries.
    pub fn rehearse(mut self, cause: ChangeSet) -> (Self, usize) {
        let mut tries = 0;
        while let Some(set) = self.next() {
            self.record(set, Some(holds(set, cause)));
            tries += 1;
        }
        (self, tries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_cause_is_found_and_one_pin_of_eight_in_few_tries() {
        for cause in 1..32 {
            assert_eq!(Search::new(5, |_| true).rehearse(cause).0.answer(), (cause, true));
        }
        assert!((0..8).all(|pin| Search::new(8, |_| true).rehearse(1 << pin).1 <= 5));
    }

    #[test]
    fn a_cause_that_its_own_try_does_not_bear_out_is_no_answer() {
        let mut search = Search::new(4, |_| true);
        [(0b0011, true), (0b0110, true), (0b0010, false)]
            .into_iter()
            .for_each(|(set, is_bad)| search.record(set, Some(is_bad)));
        assert_eq!((search.next(), search.answer()), (None, (0, false)));
    }

    #[test]
    fn pins_that_only_go_together_are_not_told_apart() {
        let together = |set: ChangeSet| set & 1 == set >> 1 & 1;
        assert_eq!(Search::new(4, together).rehearse(0b0010).0.answer(), (0b0011, false));
        assert_eq!(Search::new(4, together).rehearse(0b0100).0.answer(), (0b0100, true));
    }
}
