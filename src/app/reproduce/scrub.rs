//! Making a run's text fit to leave the cluster.

use super::host_names::HostNames;
use crate::model::{Plan, Secrets};
use crate::util::{Error, Result};

pub struct Scrubber {
    secrets: Secrets,
    pub hosts: Option<HostNames>,
    /// False if a log may hold a secret of `pass_env`, whose value is not known.
    pub knows_all_secrets: bool,
}

impl Scrubber {
    /// With `trusts_shell`, this shell's values of `pass_env` are taken for those that the run had.
    pub fn new(
        plan: &Plan,
        shown: &[String],
        trusts_shell: bool,
        hosts: Option<HostNames>,
    ) -> Result<Self> {
        let mut passed = Vec::new();
        for name in plan.passed_secrets() {
            match std::env::var(name) {
                Ok(value) => passed.push((name.to_owned(), value)),
                Err(_) if trusts_shell => {
                    return Err(Error::new(format!("--whole-logs: this shell has not set {name}, so it can't be taken out of the logs"))
                        .hint("export the value that the run had"));
                }
                Err(_) => {}
            }
        }
        let knows_all_secrets = trusts_shell || plan.passed_secrets().next().is_none();
        Ok(Self {
            secrets: Secrets::of_shared_logs(plan, &passed, shown),
            hosts,
            knows_all_secrets,
        })
    }

    pub fn without_hosts(&self, text: &str) -> String {
        self.hosts.as_ref().map_or_else(|| text.to_owned(), |hosts| hosts.replace(text))
    }

    /// And without hosts.
    pub fn without_addresses(&self, text: &str) -> String {
        self.hosts
            .iter()
            .fold(self.without_hosts(text), |text, hosts| hosts.replace_addresses(&text))
    }

    /// Anything that a step or a node has printed, or that quotes it.
    pub fn log(&self, text: &str) -> String {
        self.without_addresses(&self.secrets.hide_in(text))
    }
}
