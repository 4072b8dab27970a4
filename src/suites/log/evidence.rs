//! What any suite's log may show beside its tables: known failures, versions and the transport.

use super::signatures::{Effect, Signature, Signatures, When};
use super::word_after;
use crate::config::{names, text};
use crate::measurement::{Facts, Finding, Run, Status};

const MAX_COMMANDS: usize = 8;
/// Where the lines that tell of the network, a version or a setting start. Other INFO lines are the bulk
/// of a debug log, and are passed over unread.
const TELLING_INFO: [&str; 7] = [
    "NET/",
    "Using network",
    "NCCL version",
    "Initialized NET",
    "FI_PROVIDER",
    "NCCL_",
    "Invalid value",
];
const MAX_VERSIONS: usize = 64;
const MAX_VARIABLES: usize = 64;
/// Parts of the names of NCCL's variables that differ between launches, or tune nothing.
const NOT_TUNING: [&str; 5] = ["ID", "FILE", "DEBUG", "ADDR", "PATH"];

pub struct Evidence {
    signatures: &'static Signatures,
    /// The first line of each known failure.
    hits: Vec<(&'static Signature, Finding)>,
    facts: Facts,
    /// Lines that look like a benchmark's command.
    pub commands: Vec<String>,
    /// The first line that shows traffic going over TCP.
    sockets: Option<Finding>,
    tried_libfabric: bool,
    pub shows_nccl: bool,
}

impl Evidence {
    pub fn new(signatures: &'static Signatures) -> Self {
        Self {
            signatures,
            hits: Vec::new(),
            facts: Facts::default(),
            commands: Vec::new(),
            sockets: None,
            tried_libfabric: false,
            shows_nccl: false,
        }
    }

    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.signatures))
    }

    pub fn is_empty(&self) -> bool {
        self.hits.is_empty() && !self.shows_nccl
    }

    pub fn observe_debug(&mut self, line: u64, raw: &str, message: &str) {
        match message.strip_prefix("NCCL INFO ") {
            Some(info) => {
                self.shows_nccl = true;
                if TELLING_INFO.iter().any(|start| info.starts_with(start))
                    && !info.starts_with("NET/OFI NIC")
                {
                    self.observe(line, raw, info);
                }
            }
            None => self.observe(line, raw, message),
        }
    }

    /// When the failure on this line can come, if there is one.
    pub fn timing_of(&self, raw: &str) -> Option<When> {
        self.signatures.find(raw).map(|signature| signature.when)
    }

    /// Looks at a line that no suite's reader wanted.
    pub fn observe(&mut self, line: u64, raw: &str, text: &str) {
        if let Some(signature) = self.signatures.find(raw)
            && !self.hits.iter().any(|(known, _)| known.id == signature.id)
        {
            let finding = Finding::new(&signature.id, Status::Ok, &signature.cause);
            self.hits.push((signature, finding.remedy(&signature.remedy).at(line, raw)));
        }
        if !CLUE.is_match(text) {
            return;
        }
        if (text.contains("_perf") || text.contains("perftest/"))
            && self.commands.len() < MAX_COMMANDS
        {
            self.commands.push(text::shorten(text, 1000));
        }
        self.observe_versions(text);
        self.observe_variable(text);
        self.observe_transport(line, raw, text);
    }

    fn observe_versions(&mut self, text: &str) {
        let labels = [
            ("nccl", "NCCL version "),
            ("nvshmem", "NVSHMEM v"),
            ("aws-ofi-nccl", "Initializing aws-ofi-nccl "),
            ("aws-ofi-nccl", "Using aws-ofi-nccl "),
            ("libfabric", "Using Libfabric version "),
        ];
        for (component, label) in labels {
            if let Some(word) = word_after(text, label)
                .filter(|word| word.starts_with(|c: char| c.is_ascii_digit()))
            {
                let (version, cuda) =
                    word.split_once("+cuda").map_or((word, None), |(a, b)| (a, Some(b)));
                let (component, version) = (component.to_owned(), text::shorten(version, 40));
                if self.facts.loaded.len() < MAX_VERSIONS {
                    self.facts.loaded.insert((component.clone(), version.clone()));
                }
                self.facts.versions.insert(component, version);
                self.facts
                    .versions
                    .extend(cuda.map(|cuda| ("cuda".to_owned(), text::shorten(cuda, 40))));
            }
        }
    }

    fn observe_variable(&mut self, text: &str) {
        let Some((name, value)) = text.split_once(" set by environment to ") else { return };
        let is_tuning = name.starts_with("NCCL_")
            && names::check_variable(name).is_ok()
            && !NOT_TUNING.iter().any(|part| name.contains(part));
        if is_tuning && self.facts.arguments.len() < MAX_VARIABLES {
            let value = value.split(' ').next().unwrap_or_default().trim_end_matches('.');
            let entry = self.facts.arguments.entry(text::shorten(name, 80));
            entry.or_insert_with(|| text::shorten(value, 80));
        }
    }

    fn observe_transport(&mut self, line: u64, raw: &str, text: &str) {
        self.tried_libfabric |= text.contains("NET/OFI") || text.contains("FI_PROVIDER=efa");
        let labels = ["Selected Provider is ", "Selected provider is ", "Selected provider "];
        let provider = labels.iter().find_map(|label| word_after(text, label));
        let network = text.split_once("Using network ").map(|(_, name)| name.trim());
        let Some(transport) =
            provider.or(network).map(|name| text::shorten(name, 40).to_lowercase())
        else {
            return;
        };
        if transport == "socket" || transport == "sockets" || transport.starts_with("tcp") {
            let finding = || Finding::new("socket-fallback", Status::Ok, "").at(line, raw);
            self.sockets.get_or_insert_with(finding);
            self.facts.transport = Some("socket".to_owned());
        } else if self.sockets.is_none() && (provider.is_some() || self.facts.transport.is_none()) {
            self.facts.transport = Some(transport);
        }
    }

    /// Gives a run what is known before its reader finishes it.
    pub fn open(&mut self, run: &mut Run, has_rows: bool) {
        run.facts = std::mem::take(&mut self.facts);
        let has = |effect| self.hits.iter().any(|(signature, _)| signature.effect == effect);
        let is_explained = has(Effect::Failed) || has(Effect::Invalid);
        let mut needs_symptom = !has(Effect::Failed);
        self.hits.sort_by_key(|(signature, _)| signature.effect == Effect::Symptom);
        for (signature, finding) in &self.hits {
            let status = match signature.effect {
                Effect::Failed => Status::Failed,
                Effect::Invalid => Status::Invalid,
                Effect::Symptom if std::mem::take(&mut needs_symptom) => Status::Failed,
                Effect::Suspect if !has_rows && !is_explained => Status::Failed,
                _ => continue,
            };
            run.findings.push(Finding { status, ..finding.clone() });
        }
    }

    /// Judges what depends on the reader's findings, such as the transport on its count of nodes.
    pub fn close(self, run: &mut Run, expects_efa: bool) {
        // A benchmark that finds wrong values ends with an error, which says nothing more.
        if run.has_finding(Finding::WRONG_VALUES) {
            let is_symptom = |id: &str| {
                self.hits.iter().any(|(known, _)| known.id == id && known.effect == Effect::Symptom)
            };
            run.findings.retain(|finding| !is_symptom(&finding.id));
        }
        let is_unchecked =
            run.facts.transport.is_none() && run.facts.nodes != Some(1) && run.printed_rows > 0;
        if expects_efa && is_unchecked && (run.suite == "nccl" || self.shows_nccl) {
            let finding = Finding::new(
                "transport-unknown",
                Status::Ok,
                "the log doesn't show whether EFA was used",
            );
            run.findings.push(finding.remedy("run it with NCCL_DEBUG=INFO"));
        }
        let Some(sockets) = self.sockets.filter(|_| run.facts.nodes != Some(1)) else { return };
        if !(expects_efa || self.tried_libfabric) {
            let cause =
                "the network was TCP sockets; if it should have been EFA, this run is invalid"
                    .to_owned();
            run.findings.push(
                Finding { cause, ..sockets }.remedy("pass --expect-efa to have it judged so"),
            );
            return;
        }
        let cause =
            "the traffic fell back to TCP sockets, so these figures are not EFA's".to_owned();
        run.findings.push(Finding { cause, status: Status::Invalid, ..sockets }.remedy(
            "check that aws-ofi-nccl is on the library path and that /dev/infiniband is visible \
             in the container (`fabricbench doctor --cluster`)",
        ));
        let reasons =
            self.hits.into_iter().filter(|(signature, _)| signature.effect == Effect::Fallback);
        run.findings
            .extend(reasons.map(|(_, finding)| Finding { status: Status::Invalid, ..finding }));
    }
}

/// One quick search that most lines fail, in front of the many slow ones above.
static CLUE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
    regex::Regex::new(
        "_perf|perftest/|NCCL version|NVSHMEM v|NET/OFI|FI_PROVIDER|Selected |Using network|by environment",
    )
    .expect("the pattern is valid")
});
