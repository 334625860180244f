//! Collects what a survey finds, and decides which damage stops it.

use super::Pause;
use crate::backend::Findings;
use crate::error::{Error, Result};

/// What to do at a hole: damage that hides which keys or versions were there.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AtHole {
    /// A rewrite that went on would make what is missing look as if it had never been.
    Stop,
    GoOn,
}

pub(super) struct Audit<'a> {
    pub(super) findings: Findings,
    pub(super) pause: Pause<'a>,
    pub(super) has_holes: bool,
    at_hole: AtHole,
    reported: foldhash::HashSet<String>,
}

impl<'a> Audit<'a> {
    pub(super) fn new(at_hole: AtHole, pause: Pause<'a>) -> Self {
        Self {
            findings: Findings::default(),
            pause,
            has_holes: false,
            at_hole,
            reported: Default::default(),
        }
    }

    pub(super) fn damage(&mut self, error: Error) {
        if self.reported.insert(error.to_string()) {
            self.findings.damage.push(error);
        }
    }

    /// `is_accounted_for` says whether the survey will learn in another way what was lost.
    pub(super) fn hole(&mut self, error: Error, is_accounted_for: bool) -> Result<()> {
        if self.at_hole == AtHole::Stop {
            return Err(Error::new(
                error.kind(),
                format_args!("{error}; the vault needs to be salvaged"),
            ));
        }
        self.damage(error);
        self.has_holes = true;
        self.findings.has_unknown_losses |= !is_accounted_for;
        Ok(())
    }
}
