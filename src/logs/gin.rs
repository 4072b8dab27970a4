//! Which of GIN's back ends a log proves, and whether that is the one that was asked for.
//!
//! NCCL loads every back end that it finds, also in a run that never uses GIN. So only a line that
//! is printed as a context is created counts.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Configuration, FindingKind, GinBackend, GinUse, Observation, Run};
use crate::suites::{self, word_after};

/// Where the INFO lines start that tell of GIN.
const STARTS: [&str; 4] = ["GIN", "NET/OFI gin", "devCommCreate: creating ", GinBackend::VARIABLE];
/// Each is printed by one back end as it creates a context, under NCCL_DEBUG_SUBSYS=NET.
const CONTEXTS: [(&str, GinBackend); 2] = [
    ("NET/OFI gin GDAKI: createContext done", GinBackend::EfaGda),
    ("GIN Proxy will not be using GDRCopy", GinBackend::Proxy),
];

#[derive(Default)]
pub struct GinEvidence {
    /// By NCCL's own account of its variable.
    asked: Option<GinBackend>,
    /// Those that said that they created a context, each with its first such line.
    created: BTreeMap<GinBackend, (u64, String)>,
    /// NCCL's own line on creating contexts, which names no back end.
    contexts: Option<(u64, String)>,
    /// Those that NCCL said it had kept for a communicator, with no other to choose from.
    kept: BTreeSet<GinBackend>,
    /// Those whose contexts could not all be created.
    failed: BTreeSet<GinBackend>,
}

impl GinEvidence {
    /// `message` is a library's debug line `raw`, without its prefixes.
    pub fn observe(&mut self, line: u64, raw: &str, message: &str) {
        let info = message.strip_prefix("NCCL INFO ").unwrap_or_default();
        if !STARTS.iter().any(|start| info.starts_with(start)) {
            return;
        }
        let after = |label| GinBackend::numbered(word_after(info, label)?.trim_end_matches('.'));
        if let Some((_, backend)) = CONTEXTS.iter().find(|(start, _)| info.starts_with(start)) {
            self.created.entry(*backend).or_insert_with(|| (line, raw.to_owned()));
        } else if info.starts_with("devCommCreate") {
            self.contexts.get_or_insert_with(|| (line, raw.to_owned()));
        } else if info.starts_with("GIN/Plugin: Assigned plugin ") {
            self.kept.extend(after(" type "));
        } else if info.starts_with("GIN/Plugin: Skipping plugin ") {
            // A release that prints this drops every other type. Earlier ones ignored the variable on EFA.
            self.kept.extend(after("NCCL_GIN_TYPE="));
        } else if info.starts_with("GIN: DevComm setup failed") {
            self.failed.extend(after(" type "));
        } else {
            self.asked = self.asked.or(after("NCCL_GIN_TYPE set by environment to "));
        }
    }

    /// Adds what was seen apart. A side file's line numbers are not this log's, so none is cited.
    pub fn absorb(&mut self, mut side: Self) {
        let unnumbered = |(_, text)| (0, text);
        self.asked = self.asked.or(side.asked);
        self.contexts = self.contexts.take().or(side.contexts.map(unnumbered));
        self.kept.append(&mut side.kept);
        self.failed.append(&mut side.failed);
        for (backend, line) in side.created {
            self.created.entry(backend).or_insert(unnumbered(line));
        }
    }

    /// Each with the line that shows it.
    fn proofs(&self) -> BTreeMap<GinBackend, &(u64, String)> {
        let kept = self.kept.difference(&self.failed);
        let of_kept = kept.filter_map(|kept| Some((*kept, self.contexts.as_ref()?)));
        of_kept.chain(self.created.iter().map(|(backend, line)| (*backend, line))).collect()
    }

    pub fn backends(&self) -> BTreeSet<GinBackend> {
        self.proofs().into_keys().collect()
    }

    /// A step's variables say what the user asked for, whatever reached NCCL.
    fn asked_by(&self, step: Option<&Configuration>) -> Option<GinBackend> {
        let set = step.and_then(|step| step.env.get(GinBackend::VARIABLE));
        set.and_then(|number| GinBackend::numbered(number)).or(self.asked)
    }

    /// One rank on another back end is enough to change the figures of all.
    pub fn wrong_backend(&self, step: Option<&Configuration>) -> Option<Observation> {
        let asked = self.asked_by(step)?;
        let (used, (line, text)) = self.proofs().into_iter().find(|(used, _)| *used != asked)?;
        let cause = format!(
            "it asked for GIN's {asked} back end with NCCL_GIN_TYPE={}, but used the {used} back end",
            asked.number()
        );
        let seen = Observation::new(FindingKind::WrongGinBackend, cause).remedy(
            "check that NCCL_GIN_TYPE reaches every rank, and that NCCL is 2.31.2 or newer; on EFA, 2 is the proxy and 5 is EFA-GDA",
        );
        let seen = seen.at(*line, text);
        Some(Observation { line: seen.line.filter(|line| *line > 0), ..seen })
    }

    /// For a run that should show a back end, and shows none.
    pub fn unproven(&self, run: &Run, step: Option<&Configuration>) -> Option<Observation> {
        let asked = self.asked_by(step);
        let must_show = match step {
            Some(step) => step.gin.is_some_and(|gin| gin.must_show),
            // NCCL reports its variable in any run, and sites set it for every job.
            None => {
                let may_use_gin = suites::gin_use_of(run).is_some_and(|it| it != GinUse::Never);
                let is_in_use = self.contexts.is_some() || may_use_gin;
                asked.is_some() && is_in_use && run.facts.nodes != Some(1) && run.printed_rows > 0
            }
        };
        if !must_show || !self.proofs().is_empty() {
            return None;
        }
        let cause = match asked {
            Some(asked) => format!("nothing in its log shows that it used GIN's {asked} back end"),
            None => "nothing in its log shows which back end of GIN it used, if any".to_owned(),
        };
        let remedy = match asked {
            Some(_) => {
                "run it with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,ENV,NET; if it is not meant to use GIN, unset NCCL_GIN_TYPE"
            }
            None => {
                "set NCCL_GIN_TYPE, and run it with NCCL_DEBUG=INFO and NCCL_DEBUG_SUBSYS=INIT,ENV,NET"
            }
        };
        Some(Observation::new(FindingKind::GinUnproven, cause).remedy(remedy))
    }
}
