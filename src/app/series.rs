//! Which earlier image an image continues, so that each has a history of its own.

use std::collections::HashMap;

#[derive(Default)]
pub struct SeriesNumbers {
    /// For each sweep, its series with the name that each last had, the most recently run first.
    by_sweep: HashMap<Option<String>, Vec<(usize, Option<String>)>>,
    count: usize,
}

impl SeriesNumbers {
    /// For each image of the sweep's next run. An image continues the one of its name. One with a
    /// new name takes the place of one that has gone, as `v2` does that of `v1`. One that is
    /// among the images of the sweep's `latest` run has not gone.
    pub fn of_run(
        &mut self,
        sweep: &Option<String>,
        images: &[Option<String>],
        latest: &[Option<String>],
    ) -> Vec<usize> {
        let known = self.by_sweep.entry(sweep.clone()).or_default();
        let by_name = |image: &Option<String>| {
            Some(known.remove(known.iter().position(|(_, name)| name == image)?).0)
        };
        let named = Vec::from_iter(images.iter().map(by_name));
        let or_other = |number: Option<usize>| {
            let gone =
                || Some(known.remove(known.iter().position(|(_, name)| !latest.contains(name))?).0);
            number.or_else(gone).unwrap_or_else(|| {
                self.count += 1;
                self.count - 1
            })
        };
        let numbers = Vec::from_iter(named.into_iter().map(or_other));
        known.splice(..0, numbers.iter().copied().zip(images.iter().cloned()));
        numbers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_continues_its_namesake_or_else_one_that_has_gone() {
        let mut numbers = SeriesNumbers::default();
        for (sweep, images, expected) in [
            ("a", "v1", &[0][..]),
            ("a", "v2", &[0]),
            ("b", "v2", &[1]),
            ("a", "old new", &[0, 2]),
            ("a", "new", &[2]),
            ("a", "new old", &[2, 0]),
            ("a", "old next third", &[0, 2, 3]),
        ] {
            let images = Vec::from_iter(images.split(' ').map(|name| Some(name.to_owned())));
            assert_eq!(
                numbers.of_run(&Some(sweep.to_owned()), &images, &[]),
                expected,
                "{images:?}"
            );
        }
    }
}
