//! A line of a user's file as an error quotes it. Errors end up in CI logs, so it shows no secret.
//!
//! The file may not be valid YAML, so this goes by its text, and hides too much where in doubt.

use std::sync::LazyLock;

use regex::Regex;

use crate::util::variables::HIDDEN;

/// `env`, `pass_env` and misspellings of them, up to the colon; or an extension key, whose anchor `env` may use.
const ENV_KEY: &str = r#"(?i:env\w*|^\s*x-[\w-]*)["']?\s*:"#;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// `number` is from 1.
pub fn line(text: &str, number: usize) -> Option<String> {
    /// Each keeps its first group, and hides the rest of its match.
    static MASKS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [&format!(r"({ENV_KEY}\s*)\S.*"), r"(://[^\s?]*\?)\S*", r"(://)(?:[^\s/]*|[^\s/:]*:\S*)@"]
            .map(pattern)
    });
    static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([\s-]*(?:[\w-]+[:=]\s*)?).*"));
    let lines = Vec::from_iter(text.lines().take(number));
    let (line, above) = lines.split_last().filter(|_| lines.len() == number)?;
    let without_comment = line.split(" #").next().unwrap_or_default().trim_end();
    let masks = if is_under_env(line, above) { std::slice::from_ref(&*VARIABLE) } else { &*MASKS };
    Some(masks.iter().fold(without_comment.to_owned(), |line, mask| {
        mask.replace_all(&line, format!("${{1}}{HIDDEN}")).into_owned()
    }))
}

/// The entry before it counts too, since a slip in indentation is a common cause of the error.
fn is_under_env(line: &str, above: &[&str]) -> bool {
    static OPENS_ENV: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"{ENV_KEY}[^}}]*$")));
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let mut limit = indent(line) + 1;
    let mut above = above.iter().rev().filter(|earlier| !earlier.trim_start().starts_with('#'));
    above.any(|earlier| {
        let is_outer = !earlier.trim().is_empty() && indent(earlier) < limit;
        limit = if is_outer { indent(earlier) } else { limit };
        is_outer && OPENS_ENV.is_match(earlier)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_quoted_line_shows_no_variables_value_and_no_token() {
        let cases = [
            ("- {run: x, env: {t: s}, timeout: zz}", "- {run: x, env: <hidden>"),
            ("envv: [T=s]", "envv: <hidden>"),
            ("env:\n  A: b\n\n# note\n  t: s", "  t: <hidden>"),
            ("env:\n- T=s", "- T=<hidden>"),
            ("env:\n  T:\n    - s", "    - <hidden>"),
            ("env: {A: b,\n  T: s}", "  T: <hidden>"),
            ("env:\n  A: b\nT: s", "T: <hidden>"),
            ("x-common: &common\n  T: s", "  T: <hidden>"),
            ("env: {A: b}\nnodes: x # was s", "nodes: x"),
            ("env:\n  A: b\ncluster:\n  mpi: x", "  mpi: x"),
            ("a: {url: https://h/a?t=s, sha256: x}", "a: {url: https://h/a?<hidden> sha256: x}"),
            ("url: https://me:s@h/a", "url: https://<hidden>h/a"),
        ];
        for (text, shown) in cases {
            assert_eq!(super::line(text, text.lines().count()).unwrap(), shown);
        }
    }
}
