//! What the reader makes of files as people write them.

use std::path::Path;
use std::time::Duration;

use super::parse::parse_built_in;
use super::read::{FromYaml, yaml_struct};
use super::values::{Count, Lines, Prose, TextUse, Unexpanded};
use crate::util::error::{Error, Result};

yaml_struct! {
    struct Example {
        /// Any text.
        a_b: Vec<String>,
        /// A map within a list.
        outer: Vec<Inner>,
        /// Several lines.
        script: Option<Lines>,
        /// For people.
        note: Prose,
    }
}

yaml_struct! {
    struct Inner {
        /// Required.
        one: Count<9> = "1",
        /// Optional.
        two: Option<Count<9>>,
    }
}

fn read<T: FromYaml>(text: &str) -> Result<T> {
    T::from_yaml(&parse_built_in("test.yaml", text, Path::new("/"))?)
}

fn error(text: &str) -> Error {
    read::<Example>(text).err().unwrap()
}

#[test]
fn numbers_keep_their_spelling() {
    let example: Example = read("A-B: [1.10, 0x10, no, 010, 'null']").unwrap();
    assert_eq!(example.a_b, ["1.10", "0x10", "no", "010", "null"]);
}

#[test]
fn an_error_points_at_its_value() {
    let error = error("# née\nouter:\n  - one: 1\n    tow: 2\n");
    assert_eq!(error.message, "test.yaml:4:5: unknown key `tow`");
    assert_eq!(error.excerpt, ["4 |     tow: 2", "  |     ^"]);
    assert_eq!(error.hint.unwrap(), "did you mean `two`?");
}

#[test]
fn a_leading_tab_is_two_spaces() {
    for text in ["outer:\n\t- one: 1\n\t\ttwo: 2\n", "outer:\n\t- one: 1\n\t  two: 2\n"] {
        assert_eq!(read::<Example>(text).unwrap().outer[0].two.unwrap().0, 2);
    }
    assert!(error("outer:\n\t- one: x").message.starts_with("test.yaml:2:9: "));
}

#[test]
fn a_doubtful_character_is_named_whatever_else_the_file_holds() {
    let cases = [
        ("a_b: \u{201c}Ring\u{201d}", "1:6: there is a curly quote (U+201C)"),
        ("a_b: [é, \u{2018}x\u{2019}]", "1:10: there is a curly quote (U+2018)"),
        ("script: |\n  é\n  echo \u{201c}x\u{201d}", "3:8: there is a curly quote (U+201C)"),
        ("outer:\n\u{a0}\u{a0}- one: 1", "2:1: there is a special space (U+00A0)"),
        ("a_b:\u{a0}x\nnote: y", "1:5: there is a special space (U+00A0)"),
        ("a_b: x\u{200b}", "1:7: there is an invisible character (U+200B)"),
        ("a_b: 'caf\u{fffd}'", "1:10: this is not UTF-8 text"),
        ("a_b: x\n\0note: y", "2:1: this is not UTF-8 text"),
    ];
    for (text, message) in cases {
        for comment in ["", "\n# it's \"plain\""] {
            let found = error(&format!("{text}{comment}")).message;
            assert!(found.starts_with(&format!("test.yaml:{message}")), "{found}");
        }
    }
}

#[test]
fn such_a_character_is_kept_where_it_is_meant() {
    let text = "a_b: ['\u{201c}x\u{a0}', it\u{2019}s] # \u{201c}\u{a0}\u{fffd}\nnote: the \u{201c}fast\u{201d} one";
    let example: Example = read(text).unwrap();
    assert_eq!(example.a_b, ["\u{201c}x\u{a0}", "it\u{2019}s"]);
    assert_eq!(example.note.0, "the \u{201c}fast\u{201d} one");
}

#[test]
fn block_scalars_keep_their_lines() {
    let text = "script: |\n  a\n  \tb\nnote: |\n  c\n  d\na_b: >\n  e\n  f\n";
    let example: Example = read(text).unwrap();
    assert_eq!([example.script.unwrap().0, example.note.0], ["a\n\tb", "c d"]);
    assert_eq!(example.a_b, ["e f"]);
}

#[test]
fn merge_keys_fill_in_what_a_map_lacks() {
    let example: Example =
        read("outer:\n- &first {one: 1, two: 2}\n- {<<: *first, two: 3}\n").unwrap();
    assert_eq!([example.outer[1].one.0, example.outer[1].two.unwrap().0], [1, 3]);
}

#[test]
fn files_past_a_limit_are_refused() {
    let level = |n: usize| format!("- &a{n} [{}]\n", vec![format!("*a{}", n - 1); 10].join(","));
    let bomb = "- &a0 x\n".to_owned() + &String::from_iter((1..30).map(level));
    assert!(error(&bomb).message.contains("aliases expand this file to over 200000 values"));
    assert!(error(&"- ".repeat(200)).message.contains("deeper than the limit of 100"));
    assert!(error(&"[".repeat(500_000)).message.contains("limit"));
    assert!(error("&a [*a]").message.contains("inside its own anchor"));
}

#[test]
fn times_need_a_unit() {
    let seconds = |text| read::<Duration>(text).map(|time| time.as_secs()).ok();
    let found = ["90s", "1H 30m", "1-00:00:05", "10"].map(seconds);
    assert_eq!(found, [Some(90), Some(5400), Some(86_405), None]);
}

#[test]
fn only_what_a_shell_would_expand_is_refused() {
    struct AnyUse;
    impl TextUse for AnyUse {
        const REMEDY: &str = "";
    }
    let read = |text| read::<Unexpanded<AnyUse>>(text).ok().map(|value| value.0);
    for text in ["$A/lib", "'/x:${PATH}'", "~/lib", "/x:~/lib", "~bob/lib", "'~'", "a$$b"] {
        assert_eq!(read(text), None, "{text}");
    }
    for text in ["5$", "-$,%j", "a~/b", "~5", "^lo"] {
        assert_eq!(read(text).as_deref(), Some(text));
    }
    assert_eq!(read("{literal: $ORIGIN/~/}").as_deref(), Some("$ORIGIN/~/"));
}
