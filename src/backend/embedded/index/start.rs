//! Where an index starts from. The caller then replays the log from its position on.

use std::sync::Arc;

use parking_lot::RwLock;

use super::super::archive::{Archived, Manifest};
use super::super::disk::Disk;
use super::super::log::{Position, Segments};
use super::super::logged::Logged;
use super::summary::Summary;
use super::{Cold, ColdHome, Heads, Index, State, encode_head, saved};
use crate::host::Clock;

/// Where an index saves itself, and how often.
#[derive(Clone)]
pub(in super::super) struct IndexSite {
    pub(in super::super) disk: Arc<dyn Disk>,
    pub(in super::super) cold: Arc<dyn ColdHome>,
    pub(in super::super) checkpoint_bytes: u64,
    pub(in super::super) clock: Clock,
}

#[derive(Clone, Copy)]
pub(in super::super) enum SavedUse {
    GoOn,
    /// The files must stay as they are.
    OnlyLook,
}

impl Index {
    fn new(site: IndexSite, summary: Summary, recent: Heads, cold: Cold) -> Self {
        let (draining, tallies) = Default::default();
        let state = State { recent, draining, cold, summary, tallies, overwritten: None };
        Self { state: RwLock::new(state), site, saving: Default::default() }
    }

    /// From sled if its files are just as a clean close left them, else from the last checkpoint.
    /// Neither will do if it is from before the segment `oldest`.
    pub(in super::super) fn saved(
        site: IndexSite,
        log: &Segments,
        oldest: u32,
        usage: SavedUse,
    ) -> Option<Self> {
        let fits = |summary: &Summary| {
            summary.vault == log.vault()
                && summary.position.segment >= oldest
                && !log.is_void(summary.position)
        };
        let sealed = saved::read_seal(&*site.disk)
            .filter(|(summary, fingerprint)| {
                fits(summary) && site.cold.fingerprint().ok() == Some(*fingerprint)
            })
            .and_then(|(summary, _)| {
                let cold = match usage {
                    SavedUse::GoOn => site.cold.open(),
                    SavedUse::OnlyLook => site.cold.open_copy(),
                };
                Some((summary, Heads::default(), Cold::Open(cold.ok()?)))
            });
        let (summary, recent, cold) = sealed.or_else(|| {
            let (summary, heads) =
                saved::read_table(&*site.disk).filter(|(summary, _)| fits(summary))?;
            Some((summary, heads, Cold::NotBuilt))
        })?;
        Some(Self::new(site, summary, recent, cold))
    }

    /// At the start of the log. Each key of the archive has to be adopted.
    pub(in super::super) fn empty(site: IndexSite, manifest: &Manifest) -> Self {
        let start = Position::start_of(manifest.first_segment());
        let summary = Summary::new(manifest.vault, start, manifest.totals.clone());
        Self::new(site, summary, Heads::default(), Cold::NotBuilt)
    }

    pub(in super::super) fn adopt(&self, Archived { address, kept, .. }: &Archived<'_>) {
        let (state, mut buffer) = (&mut *self.state.write(), Vec::new());
        state.recent.set(address, encode_head(Some(&kept.head()), &mut buffer));
        // The archive stands in for a checkpoint of this size.
        state.summary.table_bytes += buffer.len() as u64;
        if let Some(history) = kept.history() {
            state.summary.count(address.store(), &history.latest, history.since, None);
        }
    }

    /// Takes in a record whose key was adopted as of a later position.
    pub(in super::super) fn pass_over(&self, logged: &Logged) {
        self.state.write().summary.totals.note(logged);
    }
}
