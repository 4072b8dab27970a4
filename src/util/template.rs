//! The built-in tera templates. A line that holds only a `{% tag %}` leaves no line behind.

use include_dir::{Dir, include_dir};
use serde::Serialize;
use tera::{Context, Kwargs, State, Tera};

use super::error::{Error, Result};
use super::text;
use super::version::VersionRange;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

pub struct Templates(Tera);

impl Templates {
    /// Compiles the named built-in templates.
    pub fn load(names: &[impl AsRef<str>]) -> Result<Self> {
        let sources = names.iter().map(AsRef::as_ref).map(|name| {
            let missing = || Error::internal(format!("there is no template {name}"));
            Ok((name, file(name).ok_or_else(missing)?))
        });
        Self::compile(&sources.collect::<Result<Vec<_>>>()?)
    }

    /// From names and sources. The filter `quote` makes one shell word, and the test
    /// `within(range=">=1.48")` compares a version.
    pub fn compile(sources: &[(&str, &str)]) -> Result<Self> {
        let mut tera = Tera::new();
        tera.register_filter("quote", |word: &str, _: Kwargs, _: &State| text::shell_word(word));
        tera.register_test("within", |version: &str, arguments: Kwargs, _: &State| {
            let range = VersionRange::try_from(arguments.must_get::<String>("range")?);
            let is_within = range.and_then(|range| Ok(range.contains(&version.parse()?)));
            is_within.map_err(tera::Error::message)
        });
        let sources = sources.iter().map(|(name, source)| (name, drop_tag_lines(source)));
        tera.add_raw_templates(sources).map_err(Error::internal)?;
        Ok(Self(tera))
    }

    pub fn render(&self, name: &str, values: &impl Serialize) -> Result<String> {
        let context = Context::from_serialize(values).map_err(Error::internal)?;
        self.0.render(name, &context).map_err(Error::internal)
    }
}

/// A file under `templates/`, as it stands.
pub fn file(name: &str) -> Option<&'static str> {
    TEMPLATES.get_file(name)?.contents_utf8()
}

/// A script's first line tells shellcheck its shell, and is of no use in a job.
pub fn without_shellcheck_line(script: &str) -> &str {
    script.split_once('\n').map_or(script, |(_, rest)| rest)
}

fn drop_tag_lines(source: &str) -> String {
    let is_tag = |line: &str| {
        let statement = line.starts_with("{%") && line.find("%}") == Some(line.len() - 2);
        statement || line.starts_with("{#") && line.ends_with("#}")
    };
    source
        .split_inclusive('\n')
        .map(|line| if is_tag(line.trim()) { line.trim() } else { line })
        .collect()
}
