//! A step's variables: those that fabricbench adds, and the user's, which win.

use std::collections::BTreeMap;

use crate::model::Launch;
use crate::sweep::environment::Catalogued;
use crate::util::{Error, Result};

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

    /// Refuses a variable that the launch would overwrite.
    pub fn check_launch(&self, launch: Launch) -> Result<()> {
        let is_given =
            |name: &&str| self.env.contains_key(*name) || self.unset.iter().any(|it| it == name);
        match Launch::NODE_VARIABLES
            .into_iter()
            .find(is_given)
            .filter(|_| launch == Launch::Torchrun)
        {
            Some(name) => {
                Err(Error::new(format!("its launch sets {name} on each node")).hint(format!(
                    "leave it out; of the rendezvous, only {} can be chosen",
                    Launch::PORT_VARIABLE
                )))
            }
            None => Ok(()),
        }
    }
}
