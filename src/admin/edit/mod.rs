//! Changes keys by path, whether or not a session holds them.

mod batch;
mod tracked;
mod unfinished;

pub use batch::{Batch, BatchReport};
pub use tracked::Edit;

use super::{CLOCK_SLACK, Records};
use crate::backend::{Content, Fetch, NewVersion, RecordState, Version};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::record::{Address, Annotations, At, Cause, Job, KeyInfo, Lock, VersionInfo};
use crate::store::locks::{Access, Amendment, Answer, live_lock, locked_by};
use crate::store::requests::Storage;
use crate::store::restore::walk_back;
use crate::store::{Pending, Store, read_version};

/// How often a key is read again because what an edit had read has changed.
const ATTEMPTS: usize = 100;

type Change<'a> = dyn FnMut(&mut Edit) -> Result<()> + 'a;

/// Changes parts of `key`, and returns the version that has the result.
///
/// If the player is online, on any server, the change is made and saved by their session, and reaches their
/// client. `change` runs on the calling thread, and again if what it has read changes meanwhile.
///
/// # Errors
/// That of `change` or of the session's validator, `NotFound` if the key holds no value, `Busy` if what was
/// read keeps changing, and `SessionLocked` if the holder is a [`SessionLock`](crate::SessionLock).
pub fn edit(
    store: &Store,
    key: &str,
    mut change: impl FnMut(&mut Edit) -> Result<()>,
) -> Result<u64> {
    Editor::new(&Records::of_key(store, key)?, Cause::Write, Mode::Write)
        .one(&store.address(key)?, &mut change)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Preview,
    Write,
}

pub(super) struct Editor<'a> {
    records: &'a Records,
    stamp: Annotations,
    job: Job,
    mode: Mode,
}

/// A key, as it was read.
struct Looked {
    address: Address,
    state: RecordState,
    holder: Option<Lock>,
    /// The version that the job has made for it already.
    done: Option<u64>,
    is_retry: bool,
}

/// What became of one attempt on a key.
enum Outcome {
    Changed(u64),
    Unchanged(u64),
    DoneBefore(u64),
    Missing,
    Stale,
}

impl Outcome {
    /// `None` if the key is to be tried again. Attempts count from 0.
    fn settle(self, attempt: usize) -> Result<Option<Self>> {
        match self {
            Self::Stale if attempt + 1 == ATTEMPTS => {
                let message = format_args!(
                    "what the edit reads has changed {ATTEMPTS} times in a row, so nothing was written"
                );
                Err(Error::new(ErrorKind::Busy, message))
            }
            Self::Stale => Ok(None),
            outcome => Ok(Some(outcome)),
        }
    }
}

impl<'a> Editor<'a> {
    pub(super) fn new(records: &'a Records, cause: Cause, mode: Mode) -> Self {
        let job = Job { id: records.client().host.random.id(), began: records.now() };
        Self { records, stamp: records.stamp(cause), job, mode }
    }

    pub(super) fn one(&self, address: &Address, change: &mut Change<'_>) -> Result<u64> {
        match self.retry(address, change).map_err(|error| error.about(address))? {
            Outcome::Changed(version)
            | Outcome::Unchanged(version)
            | Outcome::DoneBefore(version) => Ok(version),
            _ => Err(Error::new(ErrorKind::NotFound, "the key holds no value").about(address)),
        }
    }

    fn retry(&self, address: &Address, change: &mut Change<'_>) -> Result<Outcome> {
        let mut attempt = 0;
        loop {
            let looked = self.look(address.clone(), attempt).wait()?;
            if let Some(outcome) = self.apply(looked, change).wait()?.settle(attempt)? {
                return Ok(outcome);
            }
            attempt += 1;
        }
    }

    fn look(&self, address: Address, attempt: usize) -> Pending<Looked> {
        let job = self.job;
        self.records.start(move |turn| async move {
            let state = turn.read(&address, Fetch::WithValue).await?;
            let holder = live_lock(&turn, &state).await?.cloned();
            let done = match state.info() {
                Some(latest) => version_by(&turn, &address, latest, job).await?,
                None => None,
            };
            Ok(Looked { address, state, holder, done, is_retry: attempt > 0 })
        })
    }

    fn apply(&self, looked: Looked, change: &mut Change<'_>) -> Pending<Outcome> {
        let Looked { address, state: RecordState { revision, latest, .. }, holder, done, is_retry } =
            looked;
        let holder = holder.filter(|_| self.mode == Mode::Write);
        let (info, value) = match (done, latest, &holder) {
            (Some(version), ..) => return Pending::ready(Ok(Outcome::DoneBefore(version))),
            (_, Some(Version { info, value: Some(value) }), _) => (info, value),
            // A new player, who is saved by this.
            (.., Some(holder)) => {
                return self.ask(address, holder.clone(), Amendment::default(), 0);
            }
            _ => return Pending::ready(Ok(Outcome::Missing)),
        };
        let (number, mut position) = (info.number, info.ledger.clone());
        let mut edit =
            Edit::new(address.clone(), KeyInfo(info), value, self.records.client().limits);
        if let Err(error) = catch_panic("the edit", || change(&mut edit)).flatten() {
            return Pending::failed(error);
        }
        let Edit { stored, tree, mut amendment, .. } = edit;
        amendment.stamp = Annotations { job: Some(self.job.into()), ..self.stamp.clone() };
        amendment.is_retry = is_retry;
        // Even if it changes nothing in the last save, it may in the session.
        if let Some(holder) =
            holder.filter(|_| !(amendment.read.is_empty() && amendment.steps.is_empty()))
        {
            return self.ask(address, holder, amendment, number);
        }
        let value = tree.document();
        if amendment.redeliver.is_empty() && (amendment.steps.is_empty() || value == stored) {
            return Pending::ready(Ok(Outcome::Unchanged(number)));
        }
        if self.mode == Mode::Preview {
            return Pending::ready(Ok(Outcome::Changed(number + 1)));
        }
        amendment.redeliver.iter().for_each(|entry| position.remove(*entry));
        let annotations = Annotations { ledger: Some(position), ..amendment.stamp };
        let version = NewVersion { content: Content::Full(value), annotations };
        let write = Access::Plain.write(&address, Some(revision), Some(version.into()));
        self.records.start(move |turn| async move {
            Ok(turn
                .commit(vec![write])
                .await?
                .map_or(Outcome::Stale, |_| Outcome::Changed(number + 1)))
        })
    }

    fn ask(
        &self,
        address: Address,
        holder: Lock,
        amendment: Amendment,
        version: u64,
    ) -> Pending<Outcome> {
        self.records.start(move |turn| async move {
            match amendment.send(&turn, &address, &holder).await? {
                Answer::Saved(version) => Ok(Outcome::Changed(version)),
                Answer::Unchanged => Ok(Outcome::Unchanged(version)),
                Answer::Stale => Ok(Outcome::Stale),
                // Its session may have ended just now.
                Answer::NoSession => match turn.read(&address, Fetch::InfoOnly).await?.lock {
                    Some(lock) if lock.id == holder.id => Err(locked_by(&lock)),
                    _ => Ok(Outcome::Stale),
                },
                Answer::Refused(error) => Err(error),
            }
        })
    }
}

/// The number of the version that `job` has made, unless there is none or a restore has taken it back.
async fn version_by(
    storage: &Storage,
    address: &Address,
    latest: &VersionInfo,
    job: Job,
) -> Result<Option<u64>> {
    if latest.is_by(&job) || latest.time < job.began {
        return Ok(latest.is_by(&job).then_some(latest.number));
    }
    let (mut found, mut oldest, mut counts_up_to) = (None, latest.number, latest.number);
    let visit = |info: &VersionInfo| {
        oldest = info.number;
        if info.number <= counts_up_to {
            found = found.or(info.is_by(&job).then_some(info.number));
            counts_up_to = info.restores.unwrap_or(counts_up_to);
        }
    };
    let before =
        walk_back(storage, address, latest, |info| info.time > job.began - CLOCK_SLACK, visit)
            .await?;
    if found.is_none() && oldest > before.map_or(0, |before| before.number) + 1 {
        let unknown =
            |error: Error| error.about("its history no longer tells whether it has been changed");
        read_version(storage, address, At::Time(job.began)).await.map_err(unknown)?;
    }
    Ok(found)
}
