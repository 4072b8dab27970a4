//! Reads the tests of DeepEP V1, whose output UCCL's tests have kept.

mod decode;
mod prefill;

use self::decode::Decode;
use self::prefill::Prefill;
use crate::model::{Observation, Run};
use crate::suites::reader::{IdentityHints, Line, LineMatch, Reader};

/// The first line that it takes decides which of the two tests the run is.
#[derive(Default)]
pub enum DeepEpReader {
    #[default]
    Idle,
    /// For the family that the log is not to be taken for.
    Off,
    Decode(Decode),
    Prefill(Prefill),
}

impl Reader for DeepEpReader {
    fn read(&mut self, line: Line) -> LineMatch {
        let (is_decode, is_prefill) = (decode::is_own(line.text), prefill::is_own(line.text));
        match self {
            Self::Off => LineMatch::Ignored,
            Self::Decode(_) if is_prefill => LineMatch::NextRun,
            Self::Prefill(_) if is_decode => LineMatch::NextRun,
            Self::Decode(reader) => reader.read(line),
            Self::Prefill(reader) => reader.read(line),
            Self::Idle if !is_decode && !is_prefill => LineMatch::Ignored,
            Self::Idle => {
                let mut started = if is_decode {
                    Self::Decode(Decode::default())
                } else {
                    Self::Prefill(Prefill::default())
                };
                let matched = started.read(line);
                if matched == LineMatch::Taken {
                    *self = started;
                }
                matched
            }
        }
    }

    fn successor(&mut self) -> Option<Box<dyn Reader>> {
        match self {
            Self::Decode(reader) if reader.is_repeated() => {
                Some(Box::new(Self::Decode(reader.successor())))
            }
            _ => None,
        }
    }

    fn finish(self: Box<Self>, run: &mut Run, identity: &IdentityHints) -> Vec<Observation> {
        match *self {
            Self::Idle | Self::Off => Vec::new(),
            Self::Decode(reader) => Vec::from_iter(reader.finish(run, identity.hints)),
            Self::Prefill(reader) => Vec::from_iter(reader.finish(run, identity.hints)),
        }
    }
}
