//! The manual's links, and the output that it shows. Most guides need a cluster, and are tested there.

use std::path::Path;

use regex::Regex;

use crate::pages::{self, pages_in};
use crate::support::{Sandbox, assert_current, in_project};
use crate::transcripts;

fn all_pages() -> Vec<String> {
    let folders = [".", "docs/guides", "docs/concepts", "docs/reference", "docs/development"];
    folders.into_iter().flat_map(pages_in).collect()
}

#[test]
fn the_output_in_the_manual_is_current() {
    let needs_cluster = |page: &String| {
        page.starts_with("docs/guides") && !page.contains("read-a-log") && !page.contains("set-up")
    };
    let pages = all_pages().into_iter().filter(|page| !needs_cluster(page));
    let with_output = Vec::from_iter(pages.filter(|it| pages::read(it).contains("```console")));
    assert!(with_output.len() > 10, "{with_output:?}");
    for page in with_output {
        assert_current(&page, &pages::with_output(&page, &transcripts::sandbox(), |_| {}));
    }
}

#[test]
fn every_link_leads_to_a_heading_and_the_readme_lists_every_page() {
    let (link, mut broken) = (Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap(), Vec::new());
    let anchor = |heading: &str| {
        let kept = heading.chars().filter(|c| c.is_alphanumeric() || "-_ ".contains(*c));
        String::from_iter(kept).trim().to_lowercase().replace(' ', "-")
    };
    for page in all_pages() {
        for found in link.captures_iter(&pages::read(&page)) {
            let target = match &found[1] {
                "" => in_project(&page),
                path => in_project(&page).with_file_name("").join(path),
            };
            let has_heading = |name: regex::Match| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == name.as_str())
            };
            if !(target.exists() && found.get(2).is_none_or(has_heading)) {
                broken.push(format!("{page}: {}", &found[0]));
            }
        }
        if Path::new(&page).starts_with("docs") && !pages::read("README.md").contains(&page) {
            broken.push(format!("the README lacks {page}"));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// The reference is the help text itself, so that the two can't drift apart.
#[test]
fn the_command_reference_is_current() {
    let sandbox = Sandbox::new();
    let help =
        |words: &str| sandbox.paste(&format!("COLUMNS=100 fabricbench {words} --help")).exits(0);
    let mut page = format!(
        "# Commands\n\nThis page holds the output of `--help`; `make generated` rewrites it.\n\n```text\n{}```\n",
        help("").stdout
    );
    for name in transcripts::commands() {
        page += &format!("\n## {name}\n\n```text\n{}```\n", help(&name).stdout);
    }
    let lines = page.lines().map(|line| line.trim_end().to_owned() + "\n");
    assert_current("docs/reference/commands.md", &String::from_iter(lines));
}
