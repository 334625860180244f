//! Goes through every key in order, with what the archive, the log and the index have of it.

use std::collections::VecDeque;

use super::super::archive::{Archive, Archived, Manifest};
use super::super::head::Head;
use super::super::index::Snapshot;
use super::super::log::{Location, Position, Segments};
use super::super::totals::Totals;
use super::super::{Engine, Settings, tolerate_damage};
use super::audit::Audit;
use super::gather::gather;
use crate::error::Result;
use crate::record::Address;

/// A vault as of one position in its log.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) manifest: &'a Manifest,
    pub(super) archive: &'a Archive,
    pub(super) segments: &'a Segments,
    pub(super) end: Position,
    /// An index to check, and to ask what a hole held. The archive may not be ahead of it.
    pub(super) witness: Option<&'a Snapshot<'a>>,
    pub(super) settings: Settings,
}

/// Where one key is mentioned.
pub(super) struct Trace<'a> {
    pub(super) address: Address,
    pub(super) archived: Option<Archived<'a>>,
    pub(super) logged: Vec<Location>,
    pub(super) witnessed: Option<Head>,
}

impl<'a> Source<'a> {
    /// An open vault as of `end`. `manifest` must be the one that `archive` was made from.
    pub(super) fn of(
        engine: &'a Engine,
        manifest: &'a Manifest,
        archive: &'a Archive,
        end: Position,
    ) -> Self {
        Self {
            manifest,
            archive,
            segments: &engine.segments,
            end,
            witness: None,
            settings: engine.settings,
        }
    }

    pub(super) fn witness_has_seen(&self, position: Position) -> bool {
        self.witness.is_some_and(|witness| witness.position >= position)
    }

    /// Visits the keys from `from` on, and returns what the log adds up to.
    pub(super) fn survey(
        &self,
        from: &Address,
        audit: &mut Audit<'_>,
        visit: &mut dyn FnMut(Trace<'_>, &mut Audit<'_>) -> Result<()>,
    ) -> Result<Totals> {
        let mut logged = gather(self, from, audit)?;
        let (mut archive, mut archived) = (self.archive.keys(from), None);
        let mut witnessed = VecDeque::from(
            self.witness.map_or(Ok(Vec::new()), |witness| witness.next_heads(None))?,
        );
        loop {
            (audit.pause)()?;
            while archived.is_none()
                && let Some(next) = archive.next()
            {
                match tolerate_damage(next)? {
                    Ok(next) => archived = Some(next),
                    Err(error) => audit.hole(error, self.witness.is_some())?,
                }
            }
            if logged.keys.is_empty()
                && let Some(rest) = logged.rest.take()
            {
                logged = gather(self, &rest, audit)?;
            }
            let candidates = [
                archived.as_ref().map(|archived| &archived.address),
                logged.keys.keys().next(),
                witnessed.front().map(|(address, _)| address),
            ];
            let Some(address) = candidates.into_iter().flatten().min().cloned() else {
                return Ok(logged.totals);
            };
            let head = witnessed.pop_front_if(|(next, _)| *next == address);
            if let Some(witness) = self.witness.filter(|_| head.is_some() && witnessed.is_empty()) {
                witnessed = witness.next_heads(Some(&address))?.into();
            }
            let trace = Trace {
                archived: archived.take_if(|archived| archived.address == address),
                logged: logged.keys.remove(&address).unwrap_or_default(),
                witnessed: head.and_then(|(_, head)| head),
                address,
            };
            visit(trace, audit)?;
        }
    }
}
