//! A node's state, from the short form that sinfo prints for `%t`. sinfo(1) lists the words and suffixes.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NodeState {
    Idle,
    /// Powering up or rebooting, with no job that waits for it.
    Booting,
    /// It has jobs, or is kept for one that is about to start.
    Busy,
    /// In a reservation, which may be for maintenance.
    Reserved,
    /// Or about to be. In a cloud, a job there starts, and pays for, a new instance.
    PoweredDown,
    /// It starts no job until someone acts. So is a state that we don't know.
    OutOfService,
}

impl NodeState {
    pub fn parse(printed: &str) -> Self {
        let word = without_suffix(printed);
        let state = match word {
            "idle" => Self::Idle,
            "alloc" | "mix" | "comp" | "plnd" | "npc" | "block" => Self::Busy,
            "resv" | "maint" => Self::Reserved,
            "boot" | "pow_up" => Self::Booting,
            "pow_dn" => Self::PoweredDown,
            _ => return Self::OutOfService,
        };
        match (state, &printed[word.len()..]) {
            // A node that reboots is expected not to respond.
            (Self::Booting, _) | (Self::Idle, "#" | "@" | "^") => Self::Booting,
            (_, "*") => Self::OutOfService,
            (_, "$") => Self::Reserved,
            (Self::Idle, "~") | (_, "!" | "%") => Self::PoweredDown,
            (Self::Idle, "-") => Self::Busy,
            _ => state,
        }
    }

    /// Whether a job gets it sooner or later, without a reservation or anyone's help.
    pub fn is_in_service(self) -> bool {
        !matches!(self, Self::Reserved | Self::OutOfService)
    }
}

/// Of the short form or the long one.
pub fn without_suffix(printed: &str) -> &str {
    printed.trim_end_matches(|c: char| !c.is_ascii_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::NodeState::{self, *};

    #[test]
    fn a_suffix_can_change_what_a_state_means() {
        let states = [
            (Idle, "idle"),
            (Booting, "idle# idle@ idle^ boot boot^ boot*"),
            (Busy, "alloc alloc+ alloc# alloc~ mix mix- mix# mix@ comp plnd idle-"),
            (Reserved, "resv maint idle$ mix$"),
            (PoweredDown, "idle~ idle% idle! alloc!"),
            (OutOfService, "idle* mix* maint* down down~ down# drain drain~ drng fail inval unk ?"),
        ];
        for (state, words) in states {
            words.split(' ').for_each(|word| assert_eq!(NodeState::parse(word), state, "{word}"));
        }
    }
}
