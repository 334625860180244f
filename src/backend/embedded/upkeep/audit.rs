//! Collects what a survey finds, and decides which damage stops it.

use super::super::versions::ValueCache;
use super::Pause;
use crate::backend::Findings;
use crate::error::{Error, Result};
use crate::record::Address;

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
    /// Of the open vault, if it is open.
    cache: Option<&'a ValueCache>,
    reported: foldhash::HashSet<String>,
}

impl<'a> Audit<'a> {
    pub(super) fn new(at_hole: AtHole, cache: Option<&'a ValueCache>, pause: Pause<'a>) -> Self {
        Self {
            findings: Findings::default(),
            pause,
            has_holes: false,
            at_hole,
            cache,
            reported: Default::default(),
        }
    }

    /// Keeps the key's next version from resting on what was found to be lost.
    pub(super) fn distrust(&self, address: &Address) {
        self.cache.iter().for_each(|cache| cache.distrust(address));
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
