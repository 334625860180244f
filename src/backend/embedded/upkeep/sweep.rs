//! Takes the expired entries that compaction has dropped out of the index too.
//!
//! The log says nothing of this, so a crash can bring their heads back until the next compaction.

use super::super::head::Head;
use super::{Keeper, Pause};
use crate::backend::{Scan, Span, Step};
use crate::error::Result;
use crate::record::Reserved;

/// Commits wait while this many heads are removed.
const AT_ONCE: usize = 256;

impl Keeper {
    pub(super) fn sweep_index(&self, pause: Pause<'_>) -> Result<()> {
        let (engine, now) = (&self.engine, self.manifest.ageing.now());
        let mut span = Span::from(&Scan::of(Reserved::Temporary, AT_ONCE));
        loop {
            let reader = engine.versions.reader();
            let Step { found, stopped_at } = engine.index.step(&span, |address, head| {
                let Head::Entry(entry) = head else { return Ok(None) };
                let is_gone = entry.expiry.is_over_at(now) && reader.has_dropped(address, &entry);
                Ok(is_gone.then_some(entry.revision))
            })?;
            drop(reader);
            if !found.is_empty() {
                let _log = engine.hold_log();
                for (address, revision) in found {
                    engine.index.forget(&address, revision)?;
                }
            }
            let Some(last) = stopped_at else { return Ok(()) };
            span.skip_through(&last);
            pause()?;
        }
    }
}
