//! Sizes for tests, from a command line.

use clap::{Args, Command, FromArgMatches};

use crate::spec::moe::{Arguments, Sizes};

pub fn sizes(options: &str, ranks: usize) -> Sizes {
    let parser = Arguments::augment_args(Command::new("").no_binary_name(true));
    let matches = parser.try_get_matches_from(options.split_whitespace()).unwrap();
    Arguments::from_arg_matches(&matches).unwrap().sizes(ranks)
}

#[test]
fn a_decode_copy_is_as_long_as_deepeps() {
    let sizes = sizes("", 16);
    assert_eq!((sizes.dispatch_bytes(), sizes.combine_bytes()), (7408, 14336));
}
