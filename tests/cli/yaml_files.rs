//! A sweep means what it says, however it was typed or saved.

use crate::support::{Sandbox, assert_holds};

const LOCAL: &str = "cluster: {launcher: local}\n";

#[test]
fn a_curly_quote_is_named_whatever_else_the_file_holds() {
    let errors = ["", "# it's \"fine\"\n"].map(|comment| {
        let sweep = format!("env:\n  NCCL_ALGO: “Ring”\nbenchmarks: [fft/cpu]\n{comment}");
        let ended = Sandbox::new().write("s.yaml", sweep).run("plan s.yaml").exits(2);
        ended.says(&["s.yaml:2", "U+201C", "^"]).stderr
    });
    assert_eq!(errors[0], errors[1]);
}

#[test]
fn the_stored_sweep_is_the_file_as_it_was_saved() {
    let text = "\u{feff}# “Nightly”\r\ncluster:\r\n\tlauncher: local\r\nbenchmarks: [fft/cpu]  ";
    let utf16 = Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [text.as_bytes(), &utf16] {
        let sandbox = Sandbox::new();
        sandbox.write("s.yaml", bytes).run("plan s.yaml -o run").exits(0);
        assert_eq!(std::fs::read(sandbox.path("run/sweep.yaml")).unwrap(), bytes);
        assert_eq!(sandbox.list("run/scripts"), ["local.sh"]);
    }
}

#[test]
fn a_block_scalar_is_the_text_that_it_holds() {
    let sweep = r#"
benchmarks:
  - run: custom
    command: >
      printf "%s-%s\n"
      one two
  - run: custom
    name: script
    command:
      - sh
      - -c
      - |
        first=three
        echo "$first-four"
"#;
    let sandbox = Sandbox::new();
    sandbox.write("s.yaml", format!("{LOCAL}{sweep}")).run("run s.yaml -o run").exits(0);
    assert_holds(&sandbox.sh("cat run/steps/*/1.log"), &["one-two\n", "three-four\n"]);

    let sweep = "cluster:\n  sbatch_flags: |\n    --comment=a\n    --nice=5\nbenchmarks: [fft/cpu]";
    sandbox.write("s.yaml", sweep).run("plan s.yaml -o flags").exits(0);
    assert_holds(&sandbox.sh("cat flags/scripts/*"), &["#SBATCH --comment=a", "--nice=5\n"]);
}
