//! Numbers as the spreadsheets of any country save them.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::error::{Error, Result};

/// Between thousands, and never before decimals.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// `text` with a decimal point and no other mark in each of its numbers. One that could be read in two
/// ways is refused: `1,200` always, and `1.200` where `point_may_group` thousands.
pub fn with_decimal_point(text: &str, point_may_group: bool) -> Result<Cow<'_, str>> {
    static MARKED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9]+(?:[., \u{a0}\u{202f}'\u{2019}][0-9]+)+").expect("the pattern is valid")
    });
    let (mut plain, mut end) = (String::new(), 0);
    for number in MARKED.find_iter(text) {
        plain += &text[end..number.start()];
        plain += &read(number.as_str(), point_may_group)?;
        end = number.end();
    }
    Ok(if end == 0 { text.into() } else { (plain + &text[end..]).into() })
}

fn read(number: &str, point_may_group: bool) -> Result<String> {
    let marks = Vec::from_iter(number.chars().filter(|c| !c.is_ascii_digit()));
    let parts = Vec::from_iter(number.split(|c: char| !c.is_ascii_digit()));
    let are_thousands = |parts: &[&str], marks: &[char]| {
        parts[0].len() <= 3
            && !parts[0].starts_with('0')
            && parts[1..].iter().all(|part| part.len() == 3)
            && marks.iter().all(|mark| *mark == marks[0])
    };
    let (last, others) = (marks[marks.len() - 1], &marks[..marks.len() - 1]);
    let (decimals, whole) = (parts[parts.len() - 1], &parts[..parts.len() - 1]);
    let may_be_whole = are_thousands(&parts, &marks) && (marks != ['.'] || point_may_group);
    let may_have_decimals = !SPACERS.contains(&last)
        && !others.contains(&last)
        && (others.is_empty() || are_thousands(whole, others));
    let (as_whole, with_decimals) = (parts.concat(), format!("{}.{decimals}", whole.concat()));
    match (may_be_whole, may_have_decimals) {
        (true, false) => Ok(as_whole),
        (false, true) => Ok(with_decimals),
        (true, true) => {
            Err(Error::new(format!("`{number}` may have decimals or a thousands separator"))
                .hint(format!("write {as_whole}, or {with_decimals}0 with a fourth decimal")))
        }
        (false, false) => Err(Error::new(format!("`{number}` is not a number"))
            .hint("write one number, with no mark between its thousands")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_only_where_it_has_one_meaning() {
        let cases = [
            ("300,5 GB/s", "300.5 GB/s"),
            ("0,125", "0.125"),
            ("1200,125", "1200.125"),
            ("1.200,5", "1200.5"),
            ("1,200.5", "1200.5"),
            ("1,048,576", "1048576"),
            ("1.048.576", "1048576"),
            ("3\u{a0}200,25", "3200.25"),
            ("1'200", "1200"),
            ("1,5M..2,5M", "1.5M..2.5M"),
            ("8..16", "8..16"),
        ];
        for (typed, plain) in cases {
            assert_eq!(with_decimal_point(typed, true).unwrap(), plain);
        }
        for typed in ["1,200", "300,125 us", "1.200", "1,2,3", "12 34", "1,20.5", "1.200,5,5"] {
            assert!(with_decimal_point(typed, true).is_err(), "{typed}");
        }
        assert_eq!(with_decimal_point("1.200", false).unwrap(), "1.200");
        assert!(with_decimal_point("1,200", false).is_err());
    }
}
