//! What GIN needs of the nodes' kernel modules. A lack is a problem only if the sweep needs that.

use crate::backend::Check;
use crate::model::{Cluster, GinRequest};
use crate::stack::{GinHostFact, GinRule};
use crate::store::Hosts;
use crate::util::{Error, Result, Version, VersionRange};

/// `requests` are those of the sweep's tests that use GIN.
pub fn checks(
    rules: &[GinRule],
    hosts: &Hosts,
    cluster: &Cluster,
    requests: &[GinRequest],
) -> Vec<Check> {
    let mut checks = Vec::new();
    for rule in rules {
        let is_needed = requests.iter().any(|request| rule.is_for(*request, cluster));
        for (fact, range) in rule.host.iter().filter(|_| is_needed || cluster.efa) {
            let outcome = check(rule, *fact, range, hosts, is_needed);
            checks.push(Check::new(title(*fact), outcome));
        }
    }
    checks
}

fn title(fact: GinHostFact) -> &'static str {
    match fact {
        GinHostFact::Gdrdrv => "GDRCopy driver",
        GinHostFact::EfaModule => "EFA driver",
        GinHostFact::PeerMappingOverride => "PeerMappingOverride",
    }
}

fn check(
    rule: &GinRule,
    fact: GinHostFact,
    range: &VersionRange,
    hosts: &Hosts,
    is_needed: bool,
) -> Result<String> {
    // EFA's driver ends its version with a letter, as in 3.3.0g.
    let fits = |value: &str| {
        let number = value.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        number.parse::<Version>().is_ok_and(|version| range.contains(&version))
    };
    let key = fact.into();
    let wrong = hosts.values(key).filter(|(_, value)| !fits(value));
    let wrong = Vec::from_iter(wrong.map(|(host, value)| format!("{host}: {value}")));
    let found = match hosts.distinct(key) {
        Some(values) if wrong.is_empty() => return Ok(values),
        None if wrong.is_empty() => "no node said".to_owned(),
        _ => wrong.join(", "),
    };
    let needed = match fact {
        GinHostFact::PeerMappingOverride => "it to be set".to_owned(),
        _ => range.to_string(),
    };
    let subject = rule.subject();
    if !is_needed {
        return Ok(format!("{found}; {subject} needs {needed}, but no test uses that"));
    }
    let problem = format!("{found}; {subject} needs {needed}: {}", rule.why);
    if rule.is_error() { Err(Error::new(problem).hint(&rule.remedy)) } else { Ok(problem) }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::model::GinBackend::{self, EfaGda, Proxy};
    use crate::util::{template, yaml};

    /// What the probe's script says of a node with these files.
    fn node(name: &str, gdrdrv: Option<&str>, efa: &str, dwords: &str) -> String {
        let root = tempfile::tempdir().unwrap();
        let params = format!("ModifyDeviceFiles: 1\nRegistryDwords: \"{dwords}\"\n");
        let files = [
            ("dev/gdrdrv", gdrdrv),
            ("sys/module/gdrdrv/version", gdrdrv),
            ("sys/module/efa/version", Some(efa)),
            ("proc/driver/nvidia/params", Some(&params)),
        ];
        for (path, text) in files.into_iter().filter_map(|(path, text)| Some((path, text?))) {
            let path = root.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
        let mut script = template::file("job/describe-gin.sh").unwrap().to_owned();
        for path in ["/sys/", "/proc/", "/dev/gdrdrv"] {
            script = script.replace(path, &format!(".{path}"));
        }
        let script = format!("say() {{ echo \"host {name} $1 $2\"; }}\n{script}");
        duct::cmd!("sh", "-c", script).dir(root.path()).read().unwrap() + "\n"
    }

    fn outcomes(said: &str, backends: &[GinBackend]) -> Vec<Result<String, String>> {
        let file = yaml::parse_built_in("c", "instance: p5en.48xlarge", Path::new(".")).unwrap();
        let loaded = crate::sweep::load_cluster(&file, &crate::backend::launchers()).unwrap();
        let request = |backend: &_| GinRequest { backend: Some(*backend), must_show: true };
        let requests = Vec::from_iter(backends.iter().map(request));
        let rules = crate::stack::gin_rules().unwrap();
        let checks = checks(rules, &Hosts::parse(said), &loaded.cluster, &requests);
        checks.into_iter().map(|check| check.outcome.map_err(|error| error.message)).collect()
    }

    #[test]
    fn a_node_that_is_set_up_for_efa_gda_passes() {
        for dwords in ["PeerMappingOverride=1", "A=2;PeerMappingOverride=0x1;"] {
            let found = outcomes(&node("a", Some("2.5"), "3.3.0g", dwords), &[EfaGda]);
            assert_eq!(found, ["2.5", "3.3.0g", "1"].map(|value| Ok(value.to_owned())));
        }
    }

    #[test]
    fn a_lack_is_a_problem_only_for_the_back_end_that_needs_it() {
        let said = node("a", Some("2.6"), "3.10.0g", "PeerMappingOverride=1")
            + &node("b", Some("2.4"), "2.17.3g", "PeerMappingOverride=0")
            + &node("c", None, "3.3.0g", "");
        let problems =
            |backends| Vec::from_iter(outcomes(&said, backends).iter().map(Result::is_err));
        assert_eq!(problems(&[]), [false, false, false]);
        assert_eq!(problems(&[Proxy]), [true, false, false]);
        let starts = [
            "b: 2.4, c: none; GIN needs 2.5 or newer",
            "b: 2.17.3g; GIN's EFA-GDA back end needs 3.3 or newer",
            "b: 0, c: none; GIN's EFA-GDA back end needs it to be set",
        ];
        for (outcome, start) in outcomes(&said, &[Proxy, EfaGda]).into_iter().zip(starts) {
            let problem = outcome.unwrap_err();
            assert!(problem.starts_with(start), "{problem}");
        }
    }
}
