//! Removes many keys or a whole store, and brings a store back. Each key gets a tombstone, and keeps its history.

use std::collections::BTreeMap;

use super::Records;
use super::fence::{Fence, interrupted, unless_lost};
use super::pipeline::{InFlight, pipelined};
use crate::backend::{Content, NewVersion, RecordState};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{At, Barrier, Cause, DEFAULT_HISTORY, Job, Reason, Selection, Work};
use crate::store::restore::{as_new_version, find};
use crate::store::{Pending, Store, Vault};

/// Keys that have been removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removed {
    /// How many, without those of an interrupted run.
    pub keys: u64,
    /// A [rollback](super::Rewind::rollback) to this moment undoes a removal. A store can be undeleted for
    /// 30 days from it.
    pub undo: Time,
}

/// A store that has been brought back.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "keys that could not come back are reported here, and not as an error"]
pub struct Undeleted {
    /// How many keys, without those of an interrupted run.
    pub keys: u64,
    /// The keys that stay removed, because their value is damaged or gone.
    pub failed: Vec<Error>,
}

/// Removes `records`, after asking their holders to save and let go. `progress` is called for each key.
///
/// After a crash the keys stay closed until it is run again, or they are rolled back.
pub fn remove(records: &Records, progress: impl FnMut()) -> Result<Removed> {
    let fence = Fence::raise(records, None, |_| Ok(Work::Removal))?;
    let (fence, job) = begin(records, fence, &Work::Removal)?;
    let removed = remove_behind(&fence, records, job, progress)?;
    fence.lift().map_err(interrupted).map(|()| removed)
}

/// Removes every key of `store`, and refuses joins and writes for the 30 days in which it can be
/// [undeleted](undelete_store). Its history then goes as its retention policy says, but for pinned versions.
///
/// # Errors
/// `NotFound` if it is deleted already.
pub fn delete_store(store: &Store, progress: impl FnMut()) -> Result<Removed> {
    let (records, retention) = (Records::of_store(store), store.retention().wait()?);
    let work = Work::Deletion(retention.clone());
    let first = work.clone();
    let fence = Fence::raise(&records, None, move |earlier| match earlier {
        Some(deleted @ Barrier { until: Some(_), .. }) => Err(deleted.refusal()),
        // That has the policy from before it was lengthened.
        _ => Ok(earlier.and_then(deletion).unwrap_or(&first).clone()),
    })?;
    let (fence, job) = begin(&records, fence, &work)?;
    if let Some(longer) = retention.lengthened_to(DEFAULT_HISTORY) {
        store.set_retention(longer).wait().map_err(interrupted)?;
    }
    let removed = remove_behind(&fence, &records, job, progress)?;
    fence
        .change(move |barrier| barrier.until = Some(job.began + DEFAULT_HISTORY))
        .map_err(interrupted)?;
    Ok(removed)
}

/// Brings back the keys and the retention policy of a deleted store.
///
/// # Errors
/// `NotFound` unless it was deleted in the last 30 days.
pub fn undelete_store(store: &Store, mut progress: impl FnMut()) -> Result<Undeleted> {
    let (records, name) = (Records::of_store(store), store.name().to_owned());
    let fence = Fence::raise(&records, None, move |earlier| {
        let message = format_args!("store {name:?} has not been deleted in the last 30 days");
        earlier.and_then(deletion).cloned().ok_or_else(|| Error::new(ErrorKind::NotFound, message))
    })?;
    let mut done = Undeleted { keys: 0, failed: Vec::new() };
    if let Some(job) = fence.begun() {
        let requests = records.states().filter_map(|listed| {
            let Ok((address, state)) = listed else { return listed.err().map(Err) };
            state.info().filter(|latest| latest.is_by(&job) && latest.size.is_none())?;
            let stamp = records.stamp(Cause::Restore);
            let request = fence.write(job, (address, state.revision), move |storage, address| {
                Box::pin(async move {
                    Ok(as_new_version(find(storage, address, At::Time(job.began)).await?, stamp))
                })
            });
            // A tombstone does not tell the size of the value before it.
            Some(Ok(InFlight { request, bytes: 256 << 10 }))
        });
        for outcome in pipelined(requests) {
            done.keys += unless_lost(outcome, &mut done.failed)?.map_or(0, |_| 1);
            progress();
        }
    }
    let work = fence.earlier.as_ref().and_then(deletion).cloned();
    fence.lift().map_err(interrupted)?;
    if let Some(Work::Deletion(policy)) = work
        && policy.lengthened_to(DEFAULT_HISTORY).is_some()
    {
        store.set_retention(policy).wait()?;
    }
    Ok(done)
}

impl Vault {
    /// The stores that are [deleted](delete_store), and until when each can be undeleted.
    pub fn deleted_stores(&self) -> Pending<BTreeMap<String, Time>> {
        Records::all(self).start(|turn| async move {
            let deleted = |barrier: &Barrier| match &barrier.reason {
                Reason::Job { root: Selection::Prefix(root), work: Work::Deletion(_), .. } => {
                    Some((root.store().to_owned(), barrier.until?))
                }
                _ => None,
            };
            Ok(turn.barriers().await?.iter().filter_map(deleted).collect())
        })
    }
}

fn deletion(barrier: &Barrier) -> Option<&Work> {
    match &barrier.reason {
        Reason::Job { work, .. } if work.is_deletion() => Some(work),
        _ => None,
    }
}

fn begin<'a>(records: &Records, fence: Fence<'a>, work: &Work) -> Result<(Fence<'a>, Job)> {
    let prepare = || {
        fence.clear(records.states())?;
        let newest = |newest: Time, listed: Result<(_, RecordState)>| {
            Ok(listed?.1.info().map_or(newest, |latest| newest.max(latest.time)))
        };
        fence.begin(work, records.states().try_fold(Time::default(), newest)?)
    };
    match prepare() {
        Ok(job) => Ok((fence, job)),
        Err(error) => Err(fence.give_up(error)),
    }
}

fn remove_behind(
    fence: &Fence<'_>,
    records: &Records,
    job: Job,
    mut progress: impl FnMut(),
) -> Result<Removed> {
    let with_values =
        records.states().filter(|listed| !matches!(listed, Ok((_, state)) if !state.has_value()));
    let requests = with_values.map(|listed| {
        let (address, state) = listed?;
        let version =
            NewVersion { content: Content::Tombstone, annotations: records.stamp(Cause::Remove) };
        let request =
            fence.write(job, (address, state.revision), |_, _| Box::pin(async { Ok(version) }));
        Ok(InFlight { request, bytes: 0 })
    });
    let keys: Result<u64> =
        pipelined(requests).inspect(|_| progress()).map(|written| written.map(|_| 1)).sum();
    Ok(Removed { keys: keys.map_err(interrupted)?, undo: job.began })
}
