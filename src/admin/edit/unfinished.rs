//! The list of the batches that have begun and not finished, in one plain entry.

use serde::{Deserialize, Serialize};

use super::Mode;
use crate::admin::Records;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Job, Reserved, Selection};

/// Older ones are forgotten.
const MOST: usize = 100;

/// Which unfinished batch a run goes on with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unfinished {
    Own,
    Latest,
    None,
}

/// In MessagePack with named fields, this is stored. Its names are checksums, as a prefix may be the key of a
/// user who is then erased.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Begun {
    store: u32,
    records: u32,
    name: u32,
    pub(super) job: Job,
}

impl Begun {
    pub(super) fn new(records: &Records, name: u32, job: Job) -> Self {
        let (Selection::Key(start) | Selection::Prefix(start)) = &records.selection;
        let [store, records] =
            [start.store(), start.as_str()].map(|text| crc32fast::hash(text.as_bytes()));
        Self { store, records, name, job }
    }

    /// Returns this with the job that it is to run, and when another unfinished batch in its store began.
    pub(super) fn start(
        self,
        records: &Records,
        choice: Unfinished,
        mode: Mode,
    ) -> Result<(Self, Option<Time>)> {
        change_list(records, move |list| {
            let is_own = |other: &Self| (other.records, other.name) == (self.records, self.name);
            let mut in_store = list.iter().filter(|other| other.store == self.store);
            let missing = || Error::new(ErrorKind::NotFound, "the store has no unfinished batch");
            let job = match choice {
                Unfinished::Own => list.iter().find(|other| is_own(other)).unwrap_or(&self).job,
                Unfinished::Latest => in_store.clone().next_back().ok_or_else(missing)?.job,
                Unfinished::None => self.job,
            };
            let beside = in_store.rfind(|other| other.job != job && !is_own(other));
            let (begun, beside) = (Self { job, ..self }, beside.map(|other| other.job.began));
            if mode == Mode::Write {
                list.retain(|other| !is_own(other));
                list.push(begun);
                list.drain(..list.len().saturating_sub(MOST));
            }
            Ok((begun, beside))
        })
    }

    /// One that has resumed a batch on other records has not finished that.
    pub(super) fn finish(self, records: &Records) -> Result<()> {
        change_list(records, move |list| {
            list.retain(|other| (other.job, other.records) != (self.job, self.records));
            Ok(())
        })
    }
}

fn change_list<T: Send + 'static>(
    records: &Records,
    change: impl Fn(&mut Vec<Begun>) -> Result<T> + Send + Sync + 'static,
) -> Result<T> {
    let entry = Reserved::Batches.address("");
    records.start(|turn| async move { turn.change_list(&entry, "batches", change).await }).wait()
}
