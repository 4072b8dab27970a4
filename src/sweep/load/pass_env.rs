//! A sweep's `pass_env`: the variables that its steps get from the shell.

use crate::model::Image;
use crate::sweep::loaded::{BenchmarkEntry, PassedEnv};
use crate::util::yaml::{Located, VariableName};
use crate::util::{Result, variables};

pub fn load_passed_env(
    names: Vec<Located<VariableName>>,
    entries: &[BenchmarkEntry],
    images: &[Image],
    warnings: &mut Vec<String>,
) -> Result<PassedEnv> {
    let mut passed = PassedEnv::default();
    for Located { value: VariableName(name), node } in names {
        let mut axes = entries.iter().flat_map(|entry| &entry.env);
        if axes.any(|axis| axis.name.value == name)
            || images.iter().any(|image| image.env.contains_key(&name))
        {
            return Err(node
                .error(format!("`{name}` is also set under `env`"))
                .hint("set it in one of the two places"));
        }
        match std::env::var_os(&name) {
            _ if passed.names.contains(&name) => {}
            None => warnings.push(format!("`pass_env` names {name}, which this shell has not set")),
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
