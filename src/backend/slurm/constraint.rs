//! Whether a node's features meet a `--constraint`, as sbatch(1) defines it.

use crate::util::{Error, Result};

/// `features` are as sinfo prints them, with commas between.
pub fn is_met(constraint: &str, features: &str) -> Result<bool> {
    if constraint.contains('*') {
        return Err(Error::new(format!(
            "the constraint `{constraint}` counts nodes, and this test picks its nodes one by one"
        ))
        .hint("leave out the counts, as in `a|b`"));
    }
    let plain = of_one_node(constraint);
    let mut rest = plain.as_str();
    evaluate(&mut rest, features).filter(|_| rest.is_empty()).ok_or_else(|| {
        Error::new(format!("the constraint `{constraint}` is not an expression of features"))
            .hint("join features with & and |, as in `efa&(h100|h200)`")
    })
}

/// `[a|b]` asks that all of a job's nodes have the same one of these. Of one node, it asks `(a|b)`.
pub fn of_one_node(constraint: &str) -> String {
    constraint.replace('[', "(").replace(']', ")")
}

/// Slurm goes strictly from left to right: `&` binds no tighter than `|`.
fn evaluate(rest: &mut &str, features: &str) -> Option<bool> {
    let mut is_met = operand(rest, features)?;
    while let Some(after) = rest.strip_prefix(['&', ',', '|']) {
        let is_or = rest.starts_with('|');
        *rest = after;
        let next = operand(rest, features)?;
        is_met = if is_or { is_met || next } else { is_met && next };
    }
    Some(is_met)
}

fn operand(rest: &mut &str, features: &str) -> Option<bool> {
    if let Some(inside) = rest.strip_prefix('(') {
        *rest = inside;
        let is_met = evaluate(rest, features)?;
        *rest = rest.strip_prefix(')')?;
        return Some(is_met);
    }
    let name;
    (name, *rest) = rest.split_at(rest.find(['&', ',', '|', '(', ')']).unwrap_or(rest.len()));
    (!name.is_empty()).then(|| features.split(',').any(|feature| feature == name))
}

#[cfg(test)]
mod tests {
    use super::is_met;

    #[test]
    fn expressions_are_read_from_left_to_right() {
        for met in ["a", "a&b", "a,b", "x|b", "x&y|a", "a|(x&y)", "[x|a]", "b&[x|a]"] {
            assert!(is_met(met, "a,b").unwrap(), "{met}");
        }
        for unmet in ["x", "ab", "a&x", "a,x", "a|b&x", "a&(x|y)"] {
            assert!(!is_met(unmet, "a,b").unwrap(), "{unmet}");
        }
        for bad in ["a&", "(a", "a)", "a||b", "[a*1&b*1]"] {
            assert!(is_met(bad, "a,b").is_err(), "{bad}");
        }
    }
}
