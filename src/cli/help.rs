//! The layout of `--help`: the commands in groups, and an example for each.

use std::fmt::Write;

use clap::Command;

use crate::util::window;

/// A command, and its examples without `fabricbench COMMAND`.
type Entry = (&'static str, &'static [&'static str]);

const GROUPS: [(&str, &[Entry]); 6] = [
    (
        "Get started",
        &[
            ("demo", &[""]),
            ("init", &["--instance p5en.48xlarge"]),
            ("list", &["profiles", "benchmarks 'nccl/*'"]),
            ("doctor", &["sweep.yaml --cluster"]),
        ],
    ),
    (
        "Build images",
        &[
            ("render", &["efa-2026-05 --set nccl=2.30.4-1"]),
            ("lock", &["profile.yaml"]),
            ("build", &["efa-2025-08 profile.yaml"]),
            ("squash", &["my-image:latest -o my-image.sqsh"]),
            ("inspect", &["profile.sqsh"]),
        ],
    ),
    (
        "Run benchmarks",
        &[
            ("plan", &["sweep.yaml"]),
            ("run", &["sweep.yaml", "runs/sweep --retry-failed"]),
            ("status", &["runs/sweep"]),
            ("cancel", &["runs/sweep"]),
        ],
    ),
    (
        "Read results",
        &[
            ("parse", &["all_reduce.log", "runs/sweep --format csv"]),
            ("assess", &["all_reduce.log --instance p5.48xlarge"]),
            ("compare", &["old-logs new-logs", "limits.yaml runs/sweep"]),
            ("report", &["runs/sweep", "runs --baseline runs/07"]),
        ],
    ),
    (
        "Find the cause",
        &[
            ("nodes", &["--cluster cluster.yaml --image profile.sqsh"]),
            ("bisect", &["good.yaml bad.yaml sweep.yaml --dry-run"]),
            ("shell", &["runs/sweep --only 'all_reduce nodes=2 image=new'"]),
            ("reproduce", &["runs/sweep -o case --hide-hosts"]),
        ],
    ),
    (
        "Set up a shell or an editor",
        &[
            ("completions", &["bash"]),
            ("man", &["-o ~/.local/share/man/man1"]),
            ("schema", &["sweep"]),
        ],
    ),
];

/// The indent and the longest name, with a gap.
const NAME_WIDTH: usize = 15;

const EXIT_CODES: &str = "Exit codes:
  0  Everything ran, and a loss was ruled out
  1  A regression, or a failed, invalid or broken benchmark
  2  The job could not be done, or the run is unfinished
  3  Inconclusive: a regression was neither found nor ruled out

Start with `fabricbench demo`. `fabricbench COMMAND --help` has the flags and an example.";

/// clap itself lists all commands under one heading.
pub fn arranged(mut command: Command) -> Command {
    let mut listing = String::new();
    for (heading, entries) in GROUPS {
        let style = command.get_styles().get_header();
        let _ = writeln!(listing, "{style}{heading}:{style:#}");
        for (name, examples) in entries {
            let about = command.find_subcommand(name).and_then(Command::get_about);
            let line = format!("{:NAME_WIDTH$}{}", "", about.expect("each command has its help"));
            let line = window::wrap(&line, window::columns(), 0);
            let _ = writeln!(listing, "{:NAME_WIDTH$}{}", format!("  {name}"), line.trim_start());
            let lines = examples.iter().map(|rest| format!("  fabricbench {name} {rest}"));
            let lines = Vec::from_iter(lines.map(|line| line.trim_end().to_owned()));
            let heading = if lines.len() == 1 { "Example" } else { "Examples" };
            let examples = format!("{heading}:\n{}", lines.join("\n"));
            command = command.mut_subcommand(name, |it| it.after_help(examples));
        }
        listing.push('\n');
    }
    let style = command.get_styles().get_header();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{listing}{style}Options:{style:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template).after_help(EXIT_CODES)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Arguments;

    #[test]
    fn each_command_is_in_a_group_and_its_examples_parse() {
        let entries = || GROUPS.iter().flat_map(|(_, entries)| *entries);
        let command = Arguments::command();
        assert_eq!(entries().count(), command.get_subcommands().count());
        for (name, examples) in entries() {
            for rest in *examples {
                let words = shlex::split(&format!("fabricbench {name} {rest}")).unwrap();
                command.clone().try_get_matches_from(words).unwrap();
            }
        }
    }
}
