//! Output for people fits the window, and loses nothing for it.

use std::collections::BTreeSet;

use crate::transcripts;

const COMMANDS: [&str; 16] = [
    "--help",
    "run --help",
    "demo",
    "list",
    "doctor",
    "plan nccl-scaling --image efa-2026-05",
    "status upgrade",
    "parse old/1.log",
    "parse h200/reduction_latency.1pe.log",
    "parse h200/shmem_put_latency.2pe.log h200/shmem_put_bw.noefa.2pe.log",
    "parse stored/v1/run",
    "assess p5 --instance p5.48xlarge",
    "compare old slower --detail",
    "report upgrade",
    "report nights",
    "report stored/v1/survey",
];

/// What can't be broken may be wider: a path, a command, or a name with its label.
fn is_unbreakable(line: &str) -> bool {
    line.split_whitespace().count() == 1
        || line.trim_start().starts_with('`')
        || line.starts_with("  fabricbench ")
}

#[test]
fn output_fits_100_columns_in_a_pipe_and_a_narrower_window_where_asked() {
    let sandbox = transcripts::sandbox();
    for command in COMMANDS {
        let piped = sandbox.paste(&format!("unset COLUMNS; fabricbench {command}")).stdout;
        assert!(!piped.is_empty(), "{command}");
        assert!(piped.lines().all(|line| line.chars().count() <= 100), "{command}:\n{piped}");

        let narrow = sandbox.paste(&format!("COLUMNS=60 fabricbench {command} 2>&1")).stdout;
        let too_wide = narrow.lines().find(|it| it.chars().count() > 60 && !is_unbreakable(it));
        assert_eq!(too_wide, None, "{command}:\n{narrow}");
        let figures = |text: &str| {
            let words = text.split([' ', '\n', ',', ';']).filter(|it| it.parse::<f64>().is_ok());
            BTreeSet::from_iter(words.map(str::to_owned))
        };
        assert!(figures(&narrow).is_superset(&figures(&piped)), "{command}:\n{narrow}");
    }
}

#[test]
fn the_demos_fft_stays_a_table() {
    let ended =
        transcripts::sandbox().paste("fabricbench demo -o d >/dev/null; fabricbench parse d/fft");
    let table = ended.exits(0).prints(&["nodes = 1", "exchange_time"]).stdout;
    assert!(
        table.lines().all(|line| line.chars().count() <= 100) && !table.contains("repeat: "),
        "{table}"
    );
}

#[test]
fn a_terminals_own_width_counts() {
    let sandbox = transcripts::sandbox();
    let on_terminal = |columns: usize| {
        let line = format!("stty cols {columns} rows 40; fabricbench list sweeps");
        let shown = sandbox.sh(&format!("unset COLUMNS; script -qec '{line}' /dev/null"));
        shown.lines().map(|line| line.trim_end().chars().count()).max().unwrap()
    };
    assert!((40..=50).contains(&on_terminal(50)));
    assert!((80..=100).contains(&on_terminal(200)));
}

#[test]
fn a_message_in_a_log_file_stays_on_one_line() {
    let ended = transcripts::sandbox().paste("unset COLUMNS; fabricbench render no-such-profile");
    assert_eq!(ended.exits(2).stderr.lines().count(), 2);
}
