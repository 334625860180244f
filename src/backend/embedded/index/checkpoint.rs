//! Saves the index: at checkpoints, and at its close.

use std::io;
use std::mem;
use std::sync::Arc;

use super::super::disk::io_error;
use super::super::log::Position;
use super::cold::ColdIndex;
use super::summary::Summary;
use super::{Cold, Heads, Index, Saving, State, saved};
use crate::error::Result;

/// After a crash, this many heads in memory are worth moving into sled at once.
const WORTH_DRAINING: usize = 10_000;

impl Index {
    /// A checkpoint writes every head, so the log must outgrow the last one first. That keeps
    /// the cost per commit constant however many keys there are.
    pub(in super::super) fn checkpoint_is_due(&self) -> bool {
        let State { summary, recent, cold, .. } = &*self.state.read();
        // A failed checkpoint leaves no table size, so that it is not tried again at once.
        let recovered = matches!(cold, Cold::NotBuilt)
            && recent.len() >= WORTH_DRAINING
            && summary.table_bytes > 0;
        recovered || summary.tail_bytes >= self.site.checkpoint_bytes.max(summary.table_bytes)
    }

    /// Moves the recent heads into sled and writes a table of all heads. One at a time.
    pub(in super::super) fn checkpoint(&self) {
        {
            let summary = &mut self.state.write().summary;
            (summary.tail_bytes, summary.table_bytes) = (0, 0);
        }
        let saving = self.saving.lock();
        if *saving == Saving::Stopped {
            return;
        }
        match self
            .drain()
            .and_then(|(summary, cold)| saved::write_table(&*self.site.disk, &summary, &*cold))
        {
            Ok(len) => self.state.write().summary.table_bytes = len,
            Err(error) => {
                tracing::warn!(%error, "a checkpoint failed; no data is lost, but recovery will take longer")
            }
        }
    }

    /// Afterwards sled holds exactly the heads that go with the returned summary.
    fn drain(&self) -> Result<(Summary, Arc<dyn ColdIndex>)> {
        let existing = self.state.read().cold.clone().get()?;
        let cold = match existing.clone() {
            Some(cold) => cold,
            None => self.site.cold.create()?,
        };
        let (summary, heads) = {
            let mut state = self.state.write();
            state.summary.totals.lanes.forget_old(self.site.clock.now());
            state.draining = Arc::new(mem::take(&mut state.recent));
            (state.summary.clone(), state.draining.clone())
        };
        if let Err(error) = cold.apply(&heads) {
            self.take_back(&heads, existing);
            return Err(error);
        }
        let mut state = self.state.write();
        (state.draining, state.cold) = (Arc::default(), Cold::Open(cold.clone()));
        Ok((summary, cold))
    }

    /// Keeps `heads` in memory after sled has failed to take them. sled repeats its first error
    /// for good, so its heads come too, and the next checkpoint starts a new one.
    fn take_back(&self, heads: &Heads, failed: Option<Arc<dyn ColdIndex>>) {
        let rescued = failed.and_then(|cold| cold.load().ok());
        let (is_rescued, mut all) = (rescued.is_some(), rescued.unwrap_or_default());
        all.overlay(heads);

        let mut state = self.state.write();
        all.overlay(&state.recent);
        (state.recent, state.draining) = (all, Arc::default());
        if is_rescued {
            state.cold = Cold::NotBuilt;
        }
    }

    /// Saves the index for a quick start. The log ends at `end`.
    pub(in super::super) fn close(&self, end: Position) {
        if *self.saving.lock() == Saving::Stopped {
            return drop(self.let_go());
        }
        let drained = self.drain().map(|(summary, _)| Summary { position: end, ..summary });
        let closed = self.let_go();
        let seal = || {
            let summary = drained?;
            let fingerprint = closed.and_then(|()| self.site.cold.fingerprint());
            let fingerprint = fingerprint.map_err(|error| io_error("the index", &error))?;
            saved::write_seal(&*self.site.disk, &summary, fingerprint)
        };
        if let Err(error) = seal() {
            tracing::warn!(%error, "the index was not saved; the next open will rebuild it");
        }
    }

    /// Closes the index without saving it.
    pub(in super::super) fn abandon(&self) {
        if matches!(self.state.read().cold, Cold::Open(_)) {
            // It is rebuilt if sled does not let go in time.
            let _ = self.let_go();
        }
    }

    fn let_go(&self) -> io::Result<()> {
        let cold = mem::replace(&mut self.state.write().cold, Cold::Closed);
        drop(cold);
        self.site.cold.wait_until_closed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Span;
    use crate::backend::embedded::archive::Manifest;
    use crate::backend::embedded::disk::SimulatedDisk;
    use crate::backend::embedded::index::{IndexSite, SimulatedSled};
    use crate::error::Error;
    use crate::host::{Clock, Time};
    use crate::record::Address;

    /// Holds one head, and takes no more.
    struct Stuck(Address);

    impl ColdIndex for Stuck {
        fn get(&self, _: &Address) -> Result<Box<[u8]>> {
            Ok([1].into())
        }

        fn scan(&self, _: &Span) -> Result<Vec<(Address, Box<[u8]>)>> {
            Ok(vec![(self.0.clone(), [1].into())])
        }

        fn apply(&self, _: &Heads) -> Result<()> {
            Err(Error::rejected("the disk was once full"))
        }
    }

    #[test]
    fn checkpoints_resume_with_every_head_after_sled_has_failed() {
        let disk = Arc::new(SimulatedDisk::new(1).mount());
        let cold = SimulatedSled::default().on((*disk).clone());
        let site =
            IndexSite { disk: disk.clone(), cold, checkpoint_bytes: 1, clock: Clock::system() };
        let index = Index::empty(site, &Manifest::empty(uuid::Uuid::nil(), Time::default()));
        let [old, new] = ["old", "new"].map(Address::from_text);
        index.state.write().cold = Cold::Open(Arc::new(Stuck(old.clone())));
        index.state.write().recent.set(&new, &[2]);

        index.checkpoint();
        assert!(saved::read_table(&*disk).is_none());
        index.checkpoint();
        let (_, heads) = saved::read_table(&*disk).unwrap();
        assert_eq!([heads.get(&old), heads.get(&new)], [Some(&[1][..]), Some(&[2][..])]);
    }
}
