//! What `templates/job/describe-host.sh` said of an allocation's nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// For each key, its value on each host.
#[derive(Default)]
pub struct Hosts(BTreeMap<String, BTreeMap<String, String>>);

impl Hosts {
    /// Empty if the file is missing, as after a job that was cut short.
    pub fn read(path: &Path) -> Self {
        Self::parse(&String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()))
    }

    /// Lines of `host HOST KEY VALUE`, among whatever srun printed.
    pub fn parse(text: &str) -> Self {
        let mut hosts = Self::default();
        for line in text.lines() {
            if let ["host", host, key, value] = line.splitn(4, ' ').collect::<Vec<_>>()[..] {
                hosts
                    .0
                    .entry(key.to_owned())
                    .or_default()
                    .insert(host.to_owned(), value.to_owned());
            }
        }
        hosts
    }

    pub fn values(&self, key: &str) -> impl Iterator<Item = (&str, &str)> {
        self.0.get(key).into_iter().flatten().map(|(host, value)| (host.as_str(), value.as_str()))
    }

    /// The different values of `key`, if any host has one.
    pub fn distinct(&self, key: &str) -> Option<String> {
        let values: BTreeSet<_> =
            self.values(key).map(|(_, value)| value).filter(|value| *value != "none").collect();
        (!values.is_empty()).then(|| Vec::from_iter(values).join(", "))
    }

    /// Each EFA error counter that is higher than in `before`, as `HOST COUNTER +N`.
    pub fn errors_since(&self, before: &Self) -> Vec<String> {
        let mut risen = Vec::new();
        for (key, counter) in
            self.0.keys().filter_map(|key| Some((key, key.strip_prefix("counter:")?)))
        {
            for (host, now) in self.values(key) {
                let earlier =
                    before.0.get(key).and_then(|hosts| hosts.get(host)?.parse::<u64>().ok());
                let rise = now
                    .parse::<u64>()
                    .ok()
                    .zip(earlier)
                    .and_then(|(now, earlier)| now.checked_sub(earlier));
                risen.extend(
                    rise.filter(|rise| *rise > 0).map(|rise| format!("{host} {counter} +{rise}")),
                );
            }
        }
        risen
    }
}
