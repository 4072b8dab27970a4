//! Which of a component's releases to try next, to find the first one that has a regression.

use std::ops::Range;

/// The releases are numbered from the good pin to the bad one, both of which are left out.
#[derive(Clone)]
pub struct ReleaseSearch {
    /// Those before it are fine, and those after it have the regression.
    open: Range<usize>,
    untried: Vec<usize>,
}

impl ReleaseSearch {
    pub fn new(count: usize, can_be_built: impl Fn(usize) -> bool) -> Self {
        Self { open: 0..count, untried: (0..count).filter(|at| can_be_built(*at)).collect() }
    }

    /// If each try tells something.
    pub fn max_tries(&self) -> usize {
        (self.untried.len() + 1).next_power_of_two().ilog2() as usize
    }

    pub fn next(&self) -> Option<usize> {
        self.untried.get(self.untried.len() / 2).copied()
    }

    /// `is_bad` is None for a try that told nothing.
    pub fn record(&mut self, at: usize, is_bad: Option<bool>) {
        match is_bad {
            Some(true) => self.open.end = at,
            Some(false) => self.open.start = at + 1,
            None => {}
        }
        self.untried.retain(|other| *other != at && self.open.contains(other));
    }

    /// The releases that are known neither way.
    pub fn open(&self) -> Range<usize> {
        self.open.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_bad_release_is_found_or_lies_beside_those_that_cannot_be_built() {
        for (count, unbuildable) in (0..20).flat_map(|count| [(count, usize::MAX), (count, 3)]) {
            for first_bad in 0..=count {
                let mut search = ReleaseSearch::new(count, |at| at != unbuildable);
                for _ in 0..search.max_tries() {
                    search
                        .next()
                        .into_iter()
                        .for_each(|at| search.record(at, Some(at >= first_bad)));
                }
                let is_hidden = unbuildable < count && [3, 4].contains(&first_bad);
                let expected = if is_hidden { 3..4 } else { first_bad..first_bad };
                assert_eq!((search.next(), search.open()), (None, expected));
            }
        }
    }
}
