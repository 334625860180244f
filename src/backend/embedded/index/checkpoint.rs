//! The index's life on disk: where it starts from, its checkpoints, and its close.

use std::io;
use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::RwLock;

use super::super::disk::Disk;
use super::super::log::{Position, Segments};
use super::cold::{self, ColdIndex, Sled};
use super::summary::Summary;
use super::{Cold, Heads, Index, State, saved};
use crate::error::Result;
use crate::host::Clock;

/// After a crash, this many heads in memory are worth moving into sled at once.
const WORTH_DRAINING: usize = 10_000;

impl Index {
    /// Starts from sled if its files are just as a clean close left them, else from the last
    /// checkpoint, else from nothing. The caller replays the log from `position` on.
    pub(in super::super) fn open(
        disk: Arc<dyn Disk>,
        cold_path: PathBuf,
        log: &Segments,
        checkpoint_bytes: u64,
        clock: Clock,
    ) -> Self {
        let fits =
            |summary: &Summary| summary.vault == log.vault() && !log.is_void(summary.position);
        let sealed = saved::read_seal(&*disk)
            .filter(|(summary, fingerprint)| {
                fits(summary) && cold::fingerprint(&cold_path).ok() == Some(*fingerprint)
            })
            .and_then(|(summary, _)| {
                Some((
                    summary,
                    Heads::default(),
                    Cold::Open(Arc::new(Sled::open(&cold_path).ok()?)),
                ))
            });
        let (summary, recent, cold) = sealed.unwrap_or_else(|| {
            let table = saved::read_table(&*disk).filter(|(summary, _)| fits(summary));
            let (summary, heads) =
                table.unwrap_or_else(|| (Summary::of_empty_log(log.vault()), Heads::default()));
            (summary, heads, Cold::NotBuilt)
        });
        let state = RwLock::new(State { recent, draining: Arc::default(), cold, summary });
        Self { state, disk, cold_path, checkpoint_bytes, clock }
    }

    /// A checkpoint writes every head, so the log must outgrow the last one first. That keeps
    /// the cost per commit constant however many keys there are.
    pub(in super::super) fn checkpoint_is_due(&self) -> bool {
        let State { summary, recent, cold, .. } = &*self.state.read();
        // A failed checkpoint leaves no table size, so that it is not tried again at once.
        let recovered = matches!(cold, Cold::NotBuilt)
            && recent.len() >= WORTH_DRAINING
            && summary.table_bytes > 0;
        recovered || summary.tail_bytes >= self.checkpoint_bytes.max(summary.table_bytes)
    }

    /// Moves the recent heads into sled and writes a table of all heads. One at a time.
    pub(in super::super) fn checkpoint(&self) {
        {
            let summary = &mut self.state.write().summary;
            (summary.tail_bytes, summary.table_bytes) = (0, 0);
        }
        let drained = self.drain().map_err(io::Error::other);
        match drained.and_then(|(summary, cold)| saved::write_table(&*self.disk, &summary, &*cold))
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
        let cold = match existing {
            Some(cold) => cold,
            None => Arc::new(Sled::create(&self.cold_path)?),
        };
        let (summary, heads) = {
            let mut state = self.state.write();
            state.summary.lanes.forget_old(self.clock.now());
            state.draining = Arc::new(mem::take(&mut state.recent));
            (state.summary.clone(), state.draining.clone())
        };
        let applied = cold.apply(&heads);
        let mut state = self.state.write();
        state.draining = Arc::default();
        match applied {
            Ok(()) => state.cold = Cold::Open(cold.clone()),
            Err(_) => {
                let newer = mem::replace(&mut state.recent, Heads::clone(&heads));
                newer.iter().for_each(|(address, head)| state.recent.set(address, head));
            }
        }
        drop(state);
        applied.map(|()| (summary, cold))
    }

    /// Saves the index for a quick start. The log ends at `end`.
    pub(in super::super) fn close(&self, end: Position) {
        let drained = self.drain().map(|(summary, _)| Summary { position: end, ..summary });
        let closed = self.let_go();
        let seal = || {
            let summary = drained.map_err(io::Error::other)?;
            closed?;
            saved::write_seal(&*self.disk, &summary, cold::fingerprint(&self.cold_path)?)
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
        cold::wait_until_closed(&self.cold_path)
    }
}
