//! Matching the names that users type against the ones we know.

use std::sync::LazyLock;

use regex::Regex;

use super::error::{Error, Result};

/// More names than this are no help in a hint.
const MAX_LISTED: usize = 24;

/// Case, and the choice between `-`, `_` and a space, never tell two names apart.
pub fn same(a: &str, b: &str) -> bool {
    a.trim().chars().map(fold).eq(b.trim().chars().map(fold))
}

fn fold(c: char) -> char {
    if matches!(c, '-' | ' ') { '_' } else { c.to_ascii_lowercase() }
}

/// The known spelling of `typed`, or an error that suggests one. `kind` says what it names.
pub fn resolve<'a>(kind: &str, typed: &str, known: &[&'a str]) -> Result<&'a str, Error> {
    known.iter().copied().find(|name| same(name, typed)).ok_or_else(|| unknown(kind, typed, known))
}

/// The value that goes with the name `typed`.
pub fn choose<T: Copy>(kind: &str, typed: &str, choices: &[(&str, T)]) -> Result<T, Error> {
    let found = choices.iter().find(|(name, _)| same(name, typed)).map(|(_, value)| *value);
    found.ok_or_else(|| unknown(kind, typed, &choices.iter().map(|c| c.0).collect::<Vec<_>>()))
}

/// The variant of an enum that has the name `typed`.
pub fn choose_variant<T>(kind: &str, typed: &str) -> Result<T, Error>
where
    T: strum::VariantArray + Copy + Into<&'static str>,
{
    choose(kind, typed, &Vec::from_iter(T::VARIANTS.iter().map(|value| ((*value).into(), *value))))
}

/// A regular expression for every spelling that `same` takes for `name`.
pub fn pattern(name: &str) -> String {
    let class = |c: char| match fold(c) {
        '_' => "[-_ ]".to_owned(),
        c if c.is_ascii_alphabetic() => format!("[{c}{}]", c.to_ascii_uppercase()),
        c => regex::escape(&c.to_string()),
    };
    name.chars().map(class).collect()
}

pub fn unknown(kind: &str, typed: &str, known: &[&str]) -> Error {
    let error = Error::new(format!("unknown {kind} `{typed}`"));
    match closest(typed, known) {
        Some(name) => error.hint(format!("did you mean `{name}`?")),
        None if known.is_empty() => error.hint("remove it"),
        None if known.len() <= MAX_LISTED => {
            error.hint(format!("choose from: {}", known.join(", ")))
        }
        None => error.hint("`fabricbench list` shows what is built in"),
    }
}

pub fn closest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let folded = |name: &str| name.chars().take(200).map(fold).collect::<String>();
    let typed = folded(typed);
    let likeness = |name: &str| {
        let name = folded(name);
        let by_edits = strsim::normalized_damerau_levenshtein(&typed, &name);
        // A name is more often cut at its end than at its start.
        let as_part = [(name.starts_with(&typed), 0.75), (name.ends_with(&typed), 0.6)];
        let as_part = as_part.into_iter().find(|(is_part, _)| *is_part && typed.len() > 1);
        as_part.map_or(by_edits, |(_, bonus)| by_edits.max(bonus + by_edits / 4.0))
    };
    let scored = known.iter().rev().map(|name| (likeness(name), *name));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 >= 0.6).map(|best| best.1)
}

/// The name of an environment variable, as shells accept it.
pub fn check_variable(name: &str) -> Result<(), Error> {
    let valid = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if valid {
        return Ok(());
    }
    // What follows the name in `NAME=value` may be a secret.
    if let Some((name, _)) = name.split_once(['=', ':']) {
        return Err(Error::new(format!("the name of the variable `{name}` has a value attached"))
            .hint(format!("under `env`, write `{name}: VALUE`; `pass_env` takes only the name")));
    }
    Err(Error::new(format!("`{name}` can't be the name of an environment variable"))
        .hint("use letters, digits and `_`, and don't start with a digit"))
}

/// `text` in ASCII, as a part of an id or an image's tag.
pub fn slug(text: &str) -> String {
    join_words(text, |_| false)
}

/// The same with the letters of every script kept, as the name of a folder, a job or a test.
pub fn slug_in_any_script(text: &str) -> String {
    static LETTER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{L}\p{M}\p{N}]").expect("the pattern is valid"));
    join_words(text, |c| !c.is_ascii() && LETTER.is_match(c.encode_utf8(&mut [0; 4])))
}

fn join_words(text: &str, is_letter: impl Fn(char) -> bool) -> String {
    /// A file's name may have 255 bytes, and gets a suffix.
    const MAX_BYTES: usize = 200;
    let words = text
        .split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '.' | '_') || is_letter(c)));
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let characters = joined.trim_matches(['.', '-']).char_indices().take(80);
    characters.filter(|(at, _)| *at < MAX_BYTES).map(|(_, c)| c).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_for_typos_and_parts_but_not_for_anything() {
        let known = ["versions", "instance", "p5.48xlarge", "p5en.48xlarge"];
        assert_eq!(closest("verison", &known), Some("versions"));
        assert_eq!(closest("p5", &known), Some("p5.48xlarge"));
        assert_eq!(closest("banana", &known), None);
    }

    #[test]
    fn slugs_cannot_leave_their_folder() {
        assert_eq!(slug("../my run/$(x)"), "my-run-x");
        assert_eq!(slug_in_any_script("../Größe 带宽/\u{202e}$(x)"), "Größe-带宽-x");
    }
}
