//! What people bring over from their Slurm scripts: its forms of time, and #SBATCH lines.

use std::time::Duration;

use crate::util::yaml::{self, FromYaml, Node};
use crate::util::{Error, Result, text};

const DIRECTIVE: &str = "#SBATCH";

/// A length of time with its unit, or in any form that `sbatch --time` takes.
pub struct TimeLimit(pub Duration);

impl FromYaml for TimeLimit {
    fn from_yaml(node: &Node) -> Result<Self> {
        node.read_with(|typed| {
            let duration = yaml::parse_duration(&with_units(typed.trim()).unwrap_or(typed.into()));
            duration.map(Self).ok_or_else(|| {
                Error::new(format!("`{typed}` is not a length of time from 1 second to 1 year"))
                    .hint("give a unit, as in 90m or 8h, or write it as for `sbatch --time`")
            })
        })
    }
}

/// None unless it is in one of Slurm's forms, in which a number alone is minutes.
fn with_units(typed: &str) -> Option<String> {
    let numbers = Vec::from_iter(typed.split(['-', ':']));
    let has_days = typed[numbers[0].len()..].starts_with('-');
    let units = match (has_days, numbers.len()) {
        (true, ..=4) => "dhms",
        (false, 3) => "hms",
        (false, ..=2) => "ms",
        _ => return None,
    };
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|c| c.is_ascii_digit());
    let is_slurms =
        numbers.iter().all(is_number) && typed.matches('-').count() == usize::from(has_days);
    let parts = numbers.iter().zip(units.chars()).map(|(number, unit)| format!("{number}{unit} "));
    is_slurms.then(|| parts.collect())
}

/// The words of flags for sbatch, each line of which may be a whole #SBATCH line.
pub fn sbatch_words(lines: &str) -> Result<Vec<String>> {
    let flags = lines.lines().map(|line| line.trim_start().strip_prefix(DIRECTIVE).unwrap_or(line));
    let flags = Vec::from_iter(flags).join("\n");
    if flags.contains(&format!(" {DIRECTIVE}")) {
        return Err(Error::new("several #SBATCH lines have become one line")
            .hint("give each an item of its own, or start the block with `|`"));
    }
    text::split_words(&flags)
}

/// The words of flags for any other program. An #SBATCH line would pass for a comment there.
pub fn other_words(lines: &str) -> Result<Vec<String>> {
    if lines.contains(DIRECTIVE) {
        return Err(
            Error::new("an #SBATCH line has no effect here").hint("move it to `sbatch_flags`")
        );
    }
    text::split_words(lines)
}

/// Refuses an #SBATCH line anywhere in the file that YAML takes for a comment.
pub fn check_comments(file: &Node) -> Result<()> {
    file.check_comments(|comment| match comment.strip_prefix(DIRECTIVE) {
        Some(flags) if flags.trim_start().starts_with('-') => {
            Err(Error::new("YAML takes this #SBATCH line for a comment, so it would have no effect")
                .hint("put its flag under `sbatch_flags` in `cluster`, without #SBATCH; to keep it as a comment, write ##SBATCH"))
        }
        _ => Ok(()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_of_slurms_forms_of_time_means_what_it_does_to_sbatch() {
        let seconds = |typed: &str| {
            let node = yaml::parse_built_in("test", &format!("'{typed}'"), ".".as_ref()).unwrap();
            TimeLimit::from_yaml(&node).ok().map(|limit| limit.0.as_secs())
        };
        let forms = ["240", "30:15", "04:00:00", "1-0", "1-12", "1-00:30", "2-01:02:03", "8h"];
        let expected = [14_400, 1815, 14_400, 86_400, 129_600, 88_200, 176_523, 28_800];
        assert_eq!(forms.map(seconds), expected.map(Some));
        for typed in ["0", "UNLIMITED", "1-2-3", "1:2-3", "1:2:3:4", "-5", "1.5", "400-0"] {
            assert_eq!(seconds(typed), None, "{typed}");
        }
    }
}
