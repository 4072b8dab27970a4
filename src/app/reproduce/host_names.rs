//! Replacing a cluster's host names and private addresses, each always by the same stand-in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{LazyLock, Mutex};

use indexmap::IndexSet;
use regex::{Captures, Regex};

use crate::util::{Error, Result, host_list};

pub struct HostNames {
    /// Each name with its stand-in.
    pub names: BTreeMap<String, String>,
    /// A name, with any domain.
    known: Regex,
    addresses: Mutex<Vec<String>>,
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

impl HostNames {
    pub fn new(hosts: BTreeSet<String>) -> Result<Self> {
        let short = hosts.iter().filter_map(|host| host.split('.').next());
        let mut hosts = Vec::from_iter(BTreeSet::from_iter(short.filter(|host| !host.is_empty())));
        hosts.sort_by_key(|host| (host.len(), *host));
        let names =
            (1..).zip(&hosts).map(|(number, host)| ((*host).to_owned(), format!("host-{number}")));
        // The longest first, as `gpu-1` is the start of `gpu-1-a`.
        let any = hosts.iter().rev().map(|host| {
            // The cluster's other nodes differ from these only in their number.
            let stem = host.trim_end_matches(|c: char| c.is_ascii_digit());
            match stem.is_empty() || stem == *host {
                true => regex::escape(host),
                false => format!(r"{}\d+", regex::escape(stem)),
            }
        });
        let any = IndexSet::<_>::from_iter(any.chain([r"\bip(?:-\d+){4}".to_owned()]));
        let domain = r"(?:(?:\.[A-Za-z][A-Za-z0-9-]*){2,}|\.(?:internal|local|pcluster)\b)?";
        let known = Regex::new(&format!("({}){domain}", Vec::from_iter(any).join("|")));
        Ok(Self {
            names: names.collect(),
            known: known.map_err(Error::internal)?,
            addresses: Mutex::default(),
        })
    }

    pub fn replace(&self, text: &str) -> String {
        static LIST: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z][\w-]*\[[0-9,-]+\]"));
        let expanded = LIST.replace_all(text, |list: &Captures| {
            let hosts = host_list::expand(&list[0]);
            match hosts.iter().any(|host| self.known.is_match(host)) {
                true => Vec::from_iter(hosts).join(","),
                false => list[0].to_owned(),
            }
        });
        let named = self.known.replace_all(&expanded, |found: &Captures| {
            let whole = found.get_match();
            let (before, after) = (&expanded[..whole.start()], &expanded[whole.end()..]);
            match self.names.get(&found[1]) {
                _ if before.ends_with(char::is_alphanumeric)
                    || after.starts_with(char::is_alphanumeric) =>
                {
                    found[0].to_owned()
                }
                Some(name) => name.clone(),
                None => self.address(&found[1]),
            }
        });
        named.into_owned()
    }

    /// Only for logs. Elsewhere, such a number is a version, as cuFFT's 10.9.0.58 is.
    pub fn replace_addresses(&self, text: &str) -> String {
        static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"\b(?:10\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d+\.\d+\b|\bf[de][0-9a-f]{2}:[0-9a-f]*:[0-9a-f:]+",
            )
        });
        PRIVATE.replace_all(text, |found: &Captures| self.address(&found[0])).into_owned()
    }

    fn address(&self, address: &str) -> String {
        let mut known = self.addresses.lock().expect("no holder panics");
        let at = known.iter().position(|known| known == address).unwrap_or_else(|| {
            known.push(address.to_owned());
            known.len() - 1
        });
        format!("address-{}", at + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::HostNames;

    #[test]
    fn names_lists_domains_and_private_addresses_are_replaced() {
        let hosts =
            HostNames::new(["gpu-1", "gpu-10", "gpu-2.corp.example.com"].map(String::from).into());
        let hosts = hosts.unwrap();
        let log = "gpu-1:77:80 on gpu-[1-2,10] and gpu-10.corp.example.com, near gpu-100, not gpu-1x; ip-10-0-0-9.ec2.internal";
        assert_eq!(
            hosts.replace(log),
            "host-1:77:80 on host-1,host-3,host-2 and host-3, near address-1, not gpu-1x; address-2"
        );
        assert_eq!(
            hosts.replace_addresses(
                "ens5:10.0.3.7<0> to 10.0.3.7, NCCL 2.27.7, fe80::8f1:22ff:fe3e:1 fd00:1::5"
            ),
            "ens5:address-3<0> to address-3, NCCL 2.27.7, address-4 address-5"
        );
    }
}
