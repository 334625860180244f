//! The barrier of one run of a job: raised, cleared of sessions, written behind, and lifted.

use futures_util::future::BoxFuture;
use uuid::Uuid;

use super::Records;
use super::locks::with_a_lock;
use super::pipeline::{InFlight, pipelined};
use crate::backend::{NewVersion, RecordState};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, Barrier, Job, KeySet, Reason, Revision, Selection, Work, superseded};
use crate::store::Pending;
use crate::store::locks::{Access, evict};
use crate::store::requests::Storage;

pub(super) struct Fence<'a> {
    records: &'a Records,
    id: Uuid,
    /// The barrier of an earlier run on the same records, which this one has replaced.
    pub(super) earlier: Option<Barrier>,
}

impl<'a> Fence<'a> {
    /// `work` gets the earlier run's barrier, if there is one, and may refuse.
    pub(super) fn raise(
        records: &'a Records,
        until: Option<Time>,
        work: impl Fn(Option<&Barrier>) -> Result<Work> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (root, id) = (records.selection.clone(), records.client().host.random.id());
        let raise = move |barriers: &mut Vec<Barrier>| {
            let is_earlier = |barrier: &Barrier| matches!(&barrier.reason, Reason::Job { root: own, .. } if *own == root);
            let earlier = barriers.iter().position(is_earlier).map(|place| barriers.remove(place));
            let (work, job) = (work(earlier.as_ref())?, earlier.as_ref().and_then(Barrier::job));
            if let Some(earlier) = earlier.as_ref().filter(|earlier| !can_replace(earlier, &work)) {
                return Err(earlier.refusal());
            }
            let keys = earlier
                .as_ref()
                .map_or_else(|| root.clone().into(), |earlier| earlier.keys.clone());
            check_is_free(&keys, barriers.iter().filter(|other| !is_left_out(other, &root)))?;

            // What an earlier run has half done stays closed.
            let until = until.filter(|_| job.is_none());
            // Its work stays with its job, so that a further run does not take those keys for done.
            let begun =
                earlier.as_ref().filter(|_| job.is_some()).map(|earlier| earlier.reason.clone());
            let reason =
                begun.unwrap_or_else(|| Reason::Job { root: root.clone(), work, job: None });
            barriers.push(Barrier { id, keys, reason, until });
            Ok(earlier)
        };
        let earlier =
            records.start(|turn| async move { turn.change_barriers(raise).await }).wait()?;
        Ok(Self { records, id, earlier })
    }

    /// The job that an earlier run has begun to write.
    pub(super) fn begun(&self) -> Option<Job> {
        self.earlier.as_ref()?.job()
    }

    /// The same job, if that run's work was `work` too.
    pub(super) fn resumed(&self, work: &Work) -> Option<Job> {
        let Reason::Job { work: earlier, job, .. } = &self.earlier.as_ref()?.reason else {
            return None;
        };
        job.filter(|_| earlier == work || work.is_deletion())
    }

    pub(super) fn extend(&self, more: &[Address]) -> Result<()> {
        let (id, mut keys) = (self.id, KeySet::default());
        keys.extend(more.iter().cloned());
        let extend = move |barriers: &mut Vec<Barrier>| {
            check_is_free(&keys, barriers.iter().filter(|other| other.id != id))?;
            let own = barriers.iter_mut().find(|own| own.id == id).ok_or_else(superseded)?;
            own.keys.extend(keys.keys().cloned());
            Ok(())
        };
        self.records.start(|turn| async move { turn.change_barriers(extend).await }).wait()
    }

    /// Ends the sessions on `keys`, side by side. Returns how many keys had a lock.
    pub(super) fn clear(
        &self,
        keys: impl Iterator<Item = Result<(Address, RecordState)>>,
    ) -> Result<u64> {
        let requests = with_a_lock(keys).map(|listed| {
            let (address, _) = listed?;
            let request = self.records.start(|turn| async move {
                evict(&turn, &address).await.map_err(|error| error.about(address))
            });
            Ok(InFlight { request, bytes: 0 })
        });
        pipelined(requests).map(|evicted| evicted.map(|()| 1)).sum()
    }

    /// Records the job, before its first write. `latest` is the time of the newest version in its scope.
    pub(super) fn begin(&self, work: &Work, latest: Time) -> Result<Job> {
        if let Some(job) = self.resumed(work) {
            return Ok(job);
        }
        let client = self.records.client();
        let began =
            self.begun().map_or_else(|| latest.max(client.backend.now()), |earlier| earlier.began);
        let (job, root) =
            (Job { id: client.host.random.id(), began }, self.records.selection.clone());
        let reason = Reason::Job { root, work: work.clone(), job: Some(job) };
        self.change(move |barrier| barrier.reason = reason.clone())?;
        Ok(job)
    }

    pub(super) fn change(
        &self,
        change: impl Fn(&mut Barrier) + Send + Sync + 'static,
    ) -> Result<()> {
        let id = self.id;
        self.records.start(move |turn| async move { turn.change_barrier(id, change).await }).wait()
    }

    /// Writes what `make` comes to, if the key is still at revision `seen`, and gives the version's number.
    pub(super) fn write(
        &self,
        job: Job,
        (address, seen): (Address, Revision),
        make: impl for<'s> FnOnce(&'s Storage, &'s Address) -> BoxFuture<'s, Result<NewVersion>>
        + Send
        + 'static,
    ) -> Pending<u64> {
        let id = self.id;
        self.records.start(move |turn| async move {
            let write = async {
                let mut version = make(&turn, &address).await?;
                version.annotations.job = Some(job.into());
                let write = Access::Plain.write(&address, Some(seen), Some(version.into()));
                let applied =
                    Storage::behind(&turn.client, id, job.began).commit(vec![write]).await?;
                let changed = || Error::new(ErrorKind::Busy, "it has changed meanwhile");
                applied.and_then(|applied| applied.versions.first().copied()).ok_or_else(changed)
            };
            write.await.map_err(|error| error.about(&address))
        })
    }

    pub(super) fn lift(self) -> Result<()> {
        let id = self.id;
        self.records.start(move |turn| async move { turn.lift_barrier(id).await }).wait()
    }

    /// For a run that has written nothing. What an earlier run has begun stays closed.
    pub(super) fn give_up(self, error: Error) -> Error {
        let outcome = match self.earlier.clone().filter(|earlier| earlier.job().is_some()) {
            Some(earlier) => self.change(move |own| *own = earlier.clone()),
            None => self.lift(),
        };
        if outcome.is_ok() { error } else { interrupted(error) }
    }
}

/// Only a rewind that follows trades mends those that an earlier one has cut in half.
fn can_replace(earlier: &Barrier, work: &Work) -> bool {
    let mends = |work: &Work| matches!(work, Work::Rewind { is_alone: false, .. });
    let needs_mending =
        matches!(&earlier.reason, Reason::Job { work, job: Some(_), .. } if mends(work));
    earlier.is_deletion() == work.is_deletion() && (mends(work) || !needs_mending)
}

/// A job on the whole vault leaves out the stores that are deleted.
pub(super) fn is_left_out(other: &Barrier, of: &Selection) -> bool {
    other.is_deletion() && *of == Selection::Prefix(Address::lowest())
}

pub(super) fn interrupted(error: Error) -> Error {
    error.about("it stopped, and its keys stay closed until it is run again")
}

/// Sets apart a failure that will never pass, so that one damaged key does not keep all others closed.
pub(super) fn unless_lost<T>(outcome: Result<T>, lost: &mut Vec<Error>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::NotFound) => {
            lost.push(error);
            Ok(None)
        }
        outcome => outcome.map(Some).map_err(interrupted),
    }
}

fn check_is_free<'a>(keys: &KeySet, mut others: impl Iterator<Item = &'a Barrier>) -> Result<()> {
    let is_in_the_way = |other: &&Barrier| match other.reason {
        Reason::Job { .. } => other.keys.overlaps(keys),
        // Its keys are concealed, and a rewind could write links to them.
        Reason::Erasure { .. } => true,
        Reason::Erased(_) => false,
    };
    others.find(is_in_the_way).map_or(Ok(()), |other| Err(other.refusal()))
}
