//! Tells all that a vault holds, for a copy to another backend.

use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::mpsc::Sender;
use tokio::sync::mpsc::error::TrySendError;

use super::super::head::Head;
use super::audit::{AtHole, Audit};
use super::retell::{Retold, retell};
use super::survey::Source;
use super::{Keeper, Pause};
use crate::backend::history::Expired;
use crate::backend::transfer::{Chunker, Item, reader_gone};
use crate::error::Result;
use crate::record::{Address, Reserved};

/// Compaction waits for a dump, so a reader may not hold one up for longer.
const PATIENCE: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(1);

impl Keeper {
    pub(in super::super) fn dump(
        &mut self,
        to: &Sender<Vec<Item>>,
        pause: Pause<'_>,
    ) -> Result<()> {
        self.note_time_and_tidy();
        let end = self.engine.hold_log().end();
        let archive = self.engine.versions.archive.read().clone();
        let source = Source::of(&self.engine, &self.manifest, &archive, end);
        let mut audit = Audit::new(AtHole::Stop, Some(&self.engine.versions.cache), pause);

        let mut chunker = Chunker::default();
        let mut tell = |item| chunker.push(item).map_or(Ok(()), |chunk| self.send(to, chunk));
        tell(Item::Clock(self.manifest.ageing.clone()))?;
        source.survey(&Address::lowest(), &mut audit, &mut |trace, audit| {
            let address = trace.address.clone();
            let archived = trace.archived.as_ref().and_then(|archived| archived.kept.history());
            let (archived, mut has_begun) = (archived.map(|old| (old.since, old.expired)), false);
            let Retold { head, entry_value: value, .. } =
                retell(&source, trace, audit, &mut |version| {
                    if !std::mem::replace(&mut has_begun, true) {
                        let (since, expired) =
                            archived.unwrap_or((version.info.created, Expired::default()));
                        tell(Item::Record { address: address.clone(), since, expired })?;
                    }
                    tell(Item::Version(version))
                })?;
            match head {
                Some(Head::Record(head)) if has_begun => {
                    tell(Item::RecordEnd { time: head.time, pins: head.pins })
                }
                Some(Head::Entry(head)) if !address.is_in(Reserved::Leases) => tell(Item::Entry {
                    address,
                    time: head.time,
                    expires: head.expiry.time(),
                    value,
                }),
                _ => Ok(()),
            }
        })?;
        self.send(to, chunker.rest())
    }

    /// It looks again and again, since closing the vault must end the wait too.
    fn send(&self, to: &Sender<Vec<Item>>, mut chunk: Vec<Item>) -> Result<()> {
        let started = Instant::now();
        loop {
            match to.try_send(chunk) {
                Ok(()) => return Ok(()),
                Err(TrySendError::Full(unsent)) if started.elapsed() < PATIENCE => chunk = unsent,
                Err(_) => return Err(reader_gone()),
            }
            self.engine.chores.rest(Duration::ZERO)?;
            thread::sleep(LOOK_EVERY);
        }
    }
}
