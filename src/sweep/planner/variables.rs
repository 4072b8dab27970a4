//! A step's variables: those that fabricbench adds, and the user's, which win.

use std::collections::BTreeMap;

use crate::sweep::environment::Catalogued;

const OF_THE_TEST: &str = "The test needs it, to measure what its name and its options say.";

#[derive(Default)]
pub struct StepVariables {
    pub env: BTreeMap<String, String>,
    pub unset: Vec<String>,
    pub added: Vec<(String, &'static str)>,
}

impl StepVariables {
    /// Each argument wins over those before it.
    pub fn new(
        catalogued: Vec<Catalogued>,
        of_test: &BTreeMap<String, String>,
        passed: &BTreeMap<String, String>,
        written: [&BTreeMap<String, Option<String>>; 2],
    ) -> Self {
        let mut all = BTreeMap::new();
        all.extend(catalogued.into_iter().map(|it| (it.name, (Some(it.value), Some(it.why)))));
        all.extend(of_test.iter().map(|(name, value)| (name, (Some(value), Some(OF_THE_TEST)))));
        all.extend(passed.iter().map(|(name, value)| (name, (Some(value), None))));
        all.extend(
            written.into_iter().flatten().map(|(name, value)| (name, (value.as_ref(), None))),
        );
        let mut variables = Self::default();
        for (name, (value, why)) in all {
            variables.added.extend(why.map(|why| (name.clone(), why)));
            match value {
                Some(value) => _ = variables.env.insert(name.clone(), value.clone()),
                None => variables.unset.push(name.clone()),
            }
        }
        variables
    }
}
