//! One edit of many keys, which applies once to each.
//!
//! Each of its versions names the job, and the job is stored until every key is done. So a run after a
//! crash finds the job, and skips the keys whose history has it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::num::NonZeroU32;

use super::{Edit, Editor, Mode, Outcome};
use crate::admin::pipeline::{InFlight, MAX_REQUESTS, pipelined_within};
use crate::admin::{KeyName, Records};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, Cause, Job, Reserved, Selection};
use crate::store::Pending;
use crate::store::requests::RateLimit;
use crate::value::Patch;

/// How many keys' changes a report shows, and how many failures it keeps.
const SAMPLES: usize = 5;
const MAX_FAILURES: usize = 100_000;

/// An [`edit`](super::edit) of many keys. A player who is online stays, and gets it in their session.
///
/// Until a run has got through every key, the next run with the same records and name resumes it, and
/// changes no key a second time. After that, the same name starts a new batch.
#[derive(Clone, Debug)]
#[must_use]
pub struct Batch {
    records: Records,
    entry: Address,
    rate: Option<NonZeroU32>,
    restarts: bool,
}

/// What a [`Batch`] did, or would do.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[must_use = "keys that failed are reported here, and not as an error"]
pub struct BatchReport {
    /// When its first run began.
    pub began: Time,
    /// Keys that got a version.
    pub changed: u64,
    /// Keys that the edit left as they were.
    pub unchanged: u64,
    /// Keys that an earlier run has changed.
    pub done_before: u64,
    /// The keys that failed. The next run tries them again.
    pub failed: Vec<(KeyName, Error)>,
    /// In a preview, the changes to the first few keys.
    pub samples: Vec<(KeyName, Patch)>,
}

impl Batch {
    /// `name` tells this batch from others on the same records.
    pub fn new(records: Records, name: &str) -> Self {
        let (Selection::Key(start) | Selection::Prefix(start)) = &records.selection;
        let checksums = [start.as_str(), name].map(|text| crc32fast::hash(text.as_bytes()));
        let entry = Reserved::Batches.address(&format!("{:08x}{:08x}", checksums[0], checksums[1]));
        Self { records, entry, rate: None, restarts: false }
    }

    /// Goes through at most this many keys a second. Default: no limit.
    pub fn rate(self, per_second: NonZeroU32) -> Self {
        Self { rate: Some(per_second), ..self }
    }

    /// Forgets an unfinished run, so that its keys are changed again.
    pub fn restart(self) -> Self {
        Self { restarts: true, ..self }
    }

    /// Runs `change` on the last save of each key, and writes nothing. `progress` is called for each key.
    pub fn preview(
        &self,
        change: impl FnMut(&mut Edit) -> Result<()>,
        progress: impl FnMut(),
    ) -> Result<BatchReport> {
        self.go(Mode::Preview, change, progress)
    }

    /// Runs `change` on each key that holds a value, on the calling thread. A key whose edit fails is
    /// reported, and holds up no other.
    ///
    /// # Errors
    /// If storage fails or a barrier closes the keys. Run it again to resume.
    pub fn run(
        &self,
        change: impl FnMut(&mut Edit) -> Result<()>,
        progress: impl FnMut(),
    ) -> Result<BatchReport> {
        let report = self
            .go(Mode::Write, change, progress)
            .map_err(|error| error.about("the batch stopped, and resumes if it is run again"))?;
        if report.failed.is_empty() {
            self.rewrite_entry(|_| None)?;
        }
        Ok(report)
    }

    fn go(
        &self,
        mode: Mode,
        mut change: impl FnMut(&mut Edit) -> Result<()>,
        mut progress: impl FnMut(),
    ) -> Result<BatchReport> {
        let mut editor = Editor::new(&self.records, Cause::Write, mode);
        let (fresh, restarts) = (editor.job, self.restarts);
        let stored = self.rewrite_entry(move |stored| match mode {
            Mode::Preview => stored,
            Mode::Write => stored.filter(|_| !restarts).or(Some(fresh)),
        })?;
        editor.job = stored.filter(|_| !restarts).unwrap_or(fresh);
        let (mut report, mut samples) =
            (BatchReport { began: editor.job.began, ..BatchReport::default() }, Vec::new());
        let change = RefCell::new(|edit: &mut Edit| {
            change(edit)?;
            if mode == Mode::Preview && samples.len() < SAMPLES {
                let patch = edit.stored.diff(&edit.tree.document());
                samples.extend((!patch.is_empty()).then(|| (KeyName::of(&edit.address), patch)));
            }
            Ok(())
        });

        let rate = self.rate.filter(|_| mode == Mode::Write);
        // What waits in a pipeline gets stale.
        let window =
            rate.map_or(MAX_REQUESTS, |rate| (rate.get() as usize / 20).clamp(1, MAX_REQUESTS));
        let (limit, keys) = (rate.map(RateLimit::per_second), RefCell::new(VecDeque::new()));
        let listed = self.records.states().filter(|listed| !matches!(listed, Ok((_, state)) if !state.has_value() && state.lock.is_none()));
        let reads = listed.map(|listed| {
            let (address, state) = listed.inspect_err(|_| keys.borrow_mut().push_back(None))?;
            keys.borrow_mut().push_back(Some(address.clone()));
            let bytes = state.info().and_then(|info| info.size).unwrap_or(0).into();
            Ok(InFlight { request: editor.look(address), bytes })
        });
        let writes = pipelined_within(window, reads).map(|looked| {
            let looked = looked?;
            if let Some(limit) = limit.as_ref().filter(|_| looked.done.is_none()) {
                self.wait_for(limit).wait()?;
            }
            let bytes = looked.state.info().and_then(|info| info.size).unwrap_or(0).into();
            Ok(InFlight { request: editor.apply(looked, &mut *change.borrow_mut()), bytes })
        });
        for outcome in pipelined_within(window, writes) {
            let key = keys.borrow_mut().pop_front().flatten();
            let Some(key) = key else { return outcome.map(|_| report) };
            let outcome = match outcome {
                Ok(Outcome::Stale | Outcome::Locked(_)) => {
                    editor.retry(&key, &mut *change.borrow_mut())
                }
                outcome => outcome,
            };
            report.count(&key, outcome)?;
            progress();
        }
        Ok(BatchReport { samples, ..report })
    }

    fn wait_for(&self, limit: &RateLimit) -> Pending<()> {
        let clock = self.records.client().host.clock.clone();
        let due = limit.book(&clock);
        self.records.start(move |_| async move {
            clock.sleep_until(due).await;
            Ok(())
        })
    }

    /// Returns the job that was stored.
    fn rewrite_entry(
        &self,
        change: impl Fn(Option<Job>) -> Option<Job> + Send + Sync + 'static,
    ) -> Result<Option<Job>> {
        let entry = self.entry.clone();
        let rewrite = move |stored: Option<&[u8]>| {
            let stored = stored.map(rmp_serde::from_slice).transpose();
            let stored = stored.map_err(|error| {
                Error::new(
                    ErrorKind::Corrupt,
                    format_args!("the batch's entry is damaged: {error}"),
                )
            })?;
            Ok((stored, change(stored)))
        };
        self.records.start(|turn| async move { turn.rewrite_entry(&entry, rewrite).await }).wait()
    }
}

impl BatchReport {
    /// Fails on an error that every other key would meet too.
    fn count(&mut self, key: &Address, outcome: Result<Outcome>) -> Result<()> {
        use ErrorKind::{Barred, Closed, DiskFull, Unavailable};
        match outcome {
            Ok(Outcome::Changed(_)) => self.changed += 1,
            Ok(Outcome::Unchanged(_)) => self.unchanged += 1,
            Ok(Outcome::DoneBefore(_)) => self.done_before += 1,
            Ok(_) => {}
            Err(error) if matches!(error.kind(), Barred | Closed | DiskFull | Unavailable) => {
                return Err(error.about(key));
            }
            Err(error) if self.failed.len() == MAX_FAILURES => {
                return Err(
                    error.about(format_args!("{MAX_FAILURES} keys have failed, and then {key}"))
                );
            }
            Err(error) => self.failed.push((KeyName::of(key), error)),
        }
        Ok(())
    }
}
