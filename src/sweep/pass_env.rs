//! A sweep's `pass_env`: the variables that its steps get from the shell.

use std::collections::BTreeMap;

use super::Image;
use super::entry::Entry;
use crate::config::yaml::Fields;
use crate::config::{Result, names, variables};

#[derive(Default)]
pub struct PassedEnv {
    /// Those that the shell has.
    pub names: Vec<String>,
    /// Libraries' settings go in the plan, so that every step gets the same. Any other value may be
    /// a secret: it is stored nowhere, and comes from the shell that submits each job.
    pub settings: BTreeMap<String, String>,
}

impl PassedEnv {
    pub fn read(
        sweep: &Fields,
        entries: &[Entry],
        images: &[Image],
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let mut passed = Self::default();
        for node in sweep.get("pass_env").iter().flat_map(|list| list.items()) {
            node.read_with(names::check_variable)?;
            let name = node.string()?;
            let mut axes = entries.iter().flat_map(|entry| &entry.env);
            if axes.any(|axis| axis.key.text().is_ok_and(|own| own == name))
                || images.iter().any(|image| image.env.contains_key(&name))
            {
                return Err(node
                    .error(format!("`{name}` is also set under `env`"))
                    .hint("set it in one of the two places"));
            }
            match std::env::var_os(&name) {
                _ if passed.names.contains(&name) => {}
                None => {
                    warnings.push(format!("`pass_env` names {name}, which this shell has not set"))
                }
                Some(value) => {
                    if variables::is_library_setting(&name) {
                        passed.settings.insert(name.clone(), value.to_string_lossy().into_owned());
                    }
                    passed.names.push(name);
                }
            }
        }
        Ok(passed)
    }
}
