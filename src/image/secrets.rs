//! The values that a build's steps may mount, and that must show nowhere.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::stack::Stack;
use crate::util::{Error, Result, WithContext, files};

/// BuildKit's own limit.
const MAX_BYTES: usize = 500 * 1024;
/// As a secret, the number of compiler processes is in no step's cache key.
const JOBS: &str = "jobs";
/// A shorter part of a secret is too likely to be in a log for another reason.
const MIN_PART: usize = 6;
const REDACTED: &str = "[secret]";

/// One `--secret` of the user's.
#[derive(Clone)]
pub struct Secret {
    pub id: String,
    value: Vec<u8>,
}

impl Secret {
    /// Docker's syntax. No error quotes the text, as a value may have been put there by mistake.
    pub fn read(text: &str) -> Result<Self> {
        let invalid = |problem: &str| {
            Error::new(format!("--secret {problem}"))
                .hint("write id=NAME,env=VARIABLE or id=NAME,src=FILE")
        };
        let (mut id, mut kind, mut variable, mut source) = (None, None, None, None);
        for field in text.split(',') {
            match field.split_once('=') {
                Some(("id", value)) => id = Some(value),
                Some(("type", value @ ("env" | "file"))) => kind = Some(value),
                Some(("env", value)) => variable = Some(value),
                Some(("src" | "source", value)) => source = Some(value),
                _ => return Err(invalid("has a field that is not id, env, src or type")),
            }
        }
        let is_plain = |id: &&str| {
            !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c))
        };
        let id = id
            .filter(is_plain)
            .ok_or_else(|| invalid("needs an id of letters, digits, `_`, `-` and `.`"))?;
        let value = match (kind, variable, source) {
            (_, Some(_), Some(_)) => return Err(invalid("has both env and src")),
            (_, Some(name), None) | (Some("env"), None, Some(name)) => from_variable(name),
            (_, None, Some(path)) => from_file(path),
            (Some("env"), None, None) => from_variable(id),
            (None, None, None) if std::env::var_os(id).is_some() => from_variable(id),
            (_, None, None) => from_file(id),
        };
        let value = value.context(format!("the secret {id}"))?;
        if value.is_empty() || value.len() > MAX_BYTES {
            return Err(Error::new(format!("the secret {id} is empty, or larger than 500 KiB"))
                .hint("check its variable or file"));
        }
        Ok(Self { id: id.to_owned(), value })
    }
}

fn from_variable(name: &str) -> Result<Vec<u8>> {
    let missing = || {
        Error::new("its variable is not set")
            .hint("export it, and give `env` its name, with no `$`")
    };
    std::env::var_os(name).map(OsStringExt::into_vec).ok_or_else(missing)
}

fn from_file(path: &str) -> Result<Vec<u8>> {
    files::read_start(&files::resolve(path, Path::new(".")), MAX_BYTES + 1)
}

/// All that one build serves.
#[derive(Default)]
pub struct Secrets {
    pub values: BTreeMap<String, Vec<u8>>,
    hidden: Vec<String>,
}

impl Secrets {
    pub fn new(stack: &Stack, jobs: Option<u32>, given: &[Secret]) -> Result<Self> {
        let mut secrets = Self::default();
        secrets.values.extend(jobs.map(|jobs| (JOBS.to_owned(), jobs.to_string().into_bytes())));
        for pin in &stack.pins {
            let Some(download) = &pin.download else { continue };
            let Some(query) = &download.query else { continue };
            let address = stack.mirror.secret_address(download);
            secrets.values.insert(format!("{}-url", pin.component.name), address.into_bytes());
            secrets.hide(query);
        }
        for Secret { id, value } in given {
            if id == JOBS || secrets.values.insert(id.clone(), value.clone()).is_some() {
                return Err(Error::new(format!("the build has a secret called {id} already"))
                    .hint("give yours another id"));
            }
            secrets.hide(&String::from_utf8_lossy(value));
        }
        Ok(secrets)
    }

    /// A step may print one line of a key, or only the password of a settings file.
    pub fn hide(&mut self, value: &str) {
        let is_separator = |c: char| c.is_whitespace() || "=&:@,\"'".contains(c);
        let parts = value.split(['\n', '\r']).map(str::trim).chain(value.split(is_separator));
        self.hidden.extend(parts.filter(|part| part.len() >= MIN_PART).map(str::to_owned));
        self.hidden.extend(Some(value.trim().to_owned()).filter(|whole| !whole.is_empty()));
    }

    pub fn redactor(&self) -> Result<Redactor> {
        let mut builder = AhoCorasick::builder();
        builder
            .match_kind(MatchKind::LeftmostLongest)
            .build(&self.hidden)
            .map(Redactor)
            .map_err(Error::internal)
    }
}

pub struct Redactor(AhoCorasick);

impl Redactor {
    pub fn redact(&self, line: &str) -> String {
        let mut redacted = String::new();
        self.0.replace_all_with(line, &mut redacted, |_, _, redacted| {
            redacted.push_str(REDACTED);
            true
        });
        redacted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_redacted_whole_by_line_and_by_word() {
        let mut secrets = Secrets::default();
        for value in ["abc\n", "{\n  \"key\": \"sesame77\"\n}\n", "v=1&token=opensesame"] {
            secrets.hide(value);
        }
        let redactor = secrets.redactor().unwrap();
        assert_eq!(redactor.redact("{abc} sesame77 1"), "{[secret]} [secret] 1");
        assert_eq!(
            redactor.redact("h/a?v=1&token=opensesame, opensesame"),
            "h/a?[secret], [secret]"
        );
    }

    #[test]
    fn a_wrong_secret_is_explained_without_its_text() {
        let cases = [
            ("sesame", "has a field that is not"),
            ("env=PATH", "needs an id"),
            ("id=a,env=PATH,src=sesame", "has both"),
            ("id=a,env=sesame", "the secret a: its variable is not set"),
            ("id=a,src=/dev/null", "is empty"),
            ("id=a,src=/dev/zero", "larger than"),
        ];
        for (text, expected) in cases {
            let error = Secret::read(text).err().unwrap().to_string();
            assert!(error.contains(expected) && !error.contains("sesame"), "{error}");
        }
        let path = std::env::var("PATH").unwrap().into_bytes();
        for text in ["id=PATH", "id=a,env=PATH", "type=env,id=a,src=PATH"] {
            assert_eq!(Secret::read(text).unwrap().value, path);
        }
    }
}
