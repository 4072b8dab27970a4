//! Lists of hosts as Slurm writes them, such as `gpu-[3,7-8]`, for reports that are made away from Slurm.

use std::collections::{BTreeMap, BTreeSet};

/// More than any cluster has. It bounds the memory that a damaged record can take.
const MAX_RANGE: u64 = 100_000;

/// The hosts of a list. A part that is not understood stays as one name.
pub fn expand(list: &str) -> BTreeSet<String> {
    let mut is_inside = false;
    let parts = list.split(|c| {
        is_inside = c == '[' || is_inside && c != ']';
        c == ',' && !is_inside
    });
    let hosts = |part: &str| expand_part(part).unwrap_or_else(|| vec![part.to_owned()]);
    parts.filter(|part| !part.is_empty()).flat_map(hosts).collect()
}

fn expand_part(part: &str) -> Option<Vec<String>> {
    let (prefix, rest) = part.split_once('[')?;
    let (ranges, suffix) = rest.split_once(']').filter(|(_, suffix)| !suffix.contains('['))?;
    let mut hosts = Vec::new();
    for range in ranges.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (width, first, last) = (first.len(), first.parse::<u64>().ok()?, last.parse().ok()?);
        u64::checked_sub(last, first).filter(|length| *length < MAX_RANGE)?;
        hosts.extend((first..=last).map(|number| format!("{prefix}{number:0width$}{suffix}")));
    }
    Some(hosts)
}

/// The same hosts always give the same list.
pub fn compress(hosts: &BTreeSet<String>) -> String {
    let mut by_prefix = BTreeMap::<&str, Vec<(u64, &str)>>::new();
    let mut parts = Vec::new();
    for host in hosts {
        let (prefix, digits) = host.split_at(host.trim_end_matches(char::is_numeric).len());
        match digits.parse() {
            Ok(number) => by_prefix.entry(prefix).or_default().push((number, digits)),
            Err(_) => parts.push(host.clone()),
        }
    }
    for (prefix, mut numbers) in by_prefix {
        numbers.sort();
        let follows = |a: &(u64, &str), b: &(u64, &str)| {
            b.0 - a.0 == 1 && (a.1.len() == b.1.len() || !b.1.starts_with('0'))
        };
        let ranges = numbers.chunk_by(follows).map(|run| match run {
            [first, .., last] => format!("{}-{}", first.1, last.1),
            _ => run[0].1.to_owned(),
        });
        let ranges = Vec::from_iter(ranges).join(",");
        parts.push(match numbers.len() {
            1 => format!("{prefix}{ranges}"),
            _ => format!("{prefix}[{ranges}]"),
        });
    }
    parts.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_comes_back_in_its_shortest_form() {
        for (list, count, shortest) in [
            ("gpu-2,gpu-1,gpu-10,gpu-9", 4, "gpu-[1-2,9-10]"),
            ("n[008-010,012],login,p5-7", 6, "login,n[008-010,012],p5-7"),
            ("rack[1-2]a", 2, "rack1a,rack2a"),
            ("n[1-99999999999]", 1, "n[1-99999999999]"),
            ("", 0, ""),
        ] {
            let hosts = expand(list);
            assert_eq!((hosts.len(), &*compress(&hosts)), (count, shortest));
        }
    }
}
