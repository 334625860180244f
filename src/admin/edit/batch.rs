//! One edit of many keys, which applies once to each.
//!
//! Each of its versions names the job, and the job is stored until every key is done. So a run after a
//! crash finds the job, and skips the keys whose history has it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::num::NonZeroU32;

use super::unfinished::{Begun, Unfinished};
use super::{ATTEMPTS, Change, Edit, Editor, Mode, Outcome};
use crate::admin::pipeline::{InFlight, MAX_REQUESTS, pipelined_within};
use crate::admin::{KeyName, Records};
use crate::backend::RecordState;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, Cause};
use crate::store::Pending;
use crate::store::requests::RateLimit;
use crate::value::Patch;

/// How many keys' changes a report shows, and how many failures it keeps.
const SAMPLES: usize = 5;
const MAX_FAILURES: usize = 100_000;

/// Retries are racing the game, so few go at once.
const RETRIES_AT_ONCE: usize = 16;

/// An [`edit`](super::edit) of many keys. A player who is online stays, and gets it in their session.
///
/// Until a run has got through every key, the next run with the same records and name resumes it, and
/// changes no key a second time. After that, the same name starts a new batch.
#[derive(Clone, Debug)]
#[must_use]
pub struct Batch {
    records: Records,
    /// A checksum.
    name: u32,
    rate: Option<NonZeroU32>,
    unfinished: Unfinished,
}

/// What a [`Batch`] did, or would do.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
#[must_use = "keys that failed are reported here, and not as an error"]
pub struct BatchReport {
    /// When its first run began.
    pub began: Time,
    /// When another batch in this store began, which is unfinished. Its keys are changed by this
    /// one too, unless you [`resume`](Batch::resume) it.
    pub beside: Option<Time>,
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
        Self {
            records,
            name: crc32fast::hash(name.as_bytes()),
            rate: None,
            unfinished: Unfinished::Own,
        }
    }

    /// Goes through at most this many keys a second. Default: no limit.
    pub fn rate(self, per_second: NonZeroU32) -> Self {
        Self { rate: Some(per_second), ..self }
    }

    /// Forgets an unfinished run, so that its keys are changed again.
    pub fn restart(self) -> Self {
        Self { unfinished: Unfinished::None, ..self }
    }

    /// Goes on with the latest unfinished batch in this store, whatever its name, and so skips
    /// the keys that it has changed. It is for an edit that has been corrected.
    pub fn resume(self) -> Self {
        Self { unfinished: Unfinished::Latest, ..self }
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
        self.go(Mode::Write, change, progress)
    }

    fn go(
        &self,
        mode: Mode,
        mut change: impl FnMut(&mut Edit) -> Result<()>,
        mut progress: impl FnMut(),
    ) -> Result<BatchReport> {
        let mut editor = Editor::new(&self.records, Cause::Write, mode);
        let (begun, beside) = Begun::new(&self.records, self.name, editor.job).start(
            &self.records,
            self.unfinished,
            mode,
        )?;
        editor.job = begun.job;
        let (mut report, mut samples) =
            (BatchReport { began: editor.job.began, beside, ..BatchReport::default() }, Vec::new());
        let mut change = |edit: &mut Edit| {
            change(edit)?;
            if mode == Mode::Preview && samples.len() < SAMPLES {
                let patch = edit.stored.diff(&edit.tree.document());
                samples.extend((!patch.is_empty()).then(|| (KeyName::of(&edit.address), patch)));
            }
            Ok(())
        };

        let is_vacant = |state: &RecordState| !state.has_value() && state.lock.is_none();
        let listed = self.records.states();
        let listed =
            listed.filter(|listed| !listed.as_ref().is_ok_and(|(_, state)| is_vacant(state)));
        let mut keys: Box<dyn Iterator<Item = _>> =
            Box::new(listed.map(|listed| listed.map(|(key, state)| (key, size_in(&state)))));
        for attempt in 0..ATTEMPTS {
            let mut again = Vec::new();
            let take = |key, outcome: Result<Outcome>| {
                match outcome.and_then(|outcome| outcome.settle(attempt)).transpose() {
                    Some(outcome) => report.count(&key, outcome).map(|()| progress())?,
                    None => again.push(Ok((key, 0))),
                }
                Ok(())
            };
            self.pass(&editor, attempt, keys, &mut change, take).map_err(|error| {
                match error.kind() {
                    ErrorKind::Barred => error,
                    _ => error.about("the batch stopped, and resumes if it is run again"),
                }
            })?;
            keys = Box::new(again.into_iter());
        }
        if mode == Mode::Write && report.failed.is_empty() {
            begun.finish(&self.records)?;
        }
        Ok(BatchReport { samples, ..report })
    }

    /// Tries each of `keys` once, many at a time.
    fn pass(
        &self,
        editor: &Editor<'_>,
        attempt: usize,
        keys: impl Iterator<Item = Result<(Address, u64)>>,
        change: &mut Change<'_>,
        mut take: impl FnMut(Address, Result<Outcome>) -> Result<()>,
    ) -> Result<()> {
        let rate = self.rate.filter(|_| editor.mode == Mode::Write && attempt == 0);
        let most = if attempt == 0 { MAX_REQUESTS } else { RETRIES_AT_ONCE };
        // What waits in a pipeline gets stale.
        let window = rate.map_or(most, |rate| (rate.get() as usize / 20).clamp(1, most));
        let (limit, under_way) = (rate.map(RateLimit::per_second), RefCell::new(VecDeque::new()));
        let reads = keys.map(|listed| {
            under_way.borrow_mut().push_back(listed.as_ref().ok().map(|(key, _)| key.clone()));
            listed.map(|(key, bytes)| InFlight { request: editor.look(key, attempt), bytes })
        });
        let writes = pipelined_within(window, reads).map(|looked| {
            let looked = looked?;
            if let Some(limit) = limit.as_ref().filter(|_| looked.done.is_none()) {
                self.wait_for(limit).wait()?;
            }
            Ok(InFlight { bytes: size_in(&looked.state), request: editor.apply(looked, change) })
        });
        pipelined_within(window, writes).try_for_each(|outcome| {
            let key = under_way.borrow_mut().pop_front().flatten();
            // Without a key, it is the listing that has failed.
            match key {
                Some(key) => take(key, outcome),
                None => outcome.map(drop),
            }
        })
    }

    fn wait_for(&self, limit: &RateLimit) -> Pending<()> {
        let clock = self.records.client().host.clock.clone();
        let due = limit.book(&clock);
        self.records.start(move |_| async move {
            clock.sleep_until(due).await;
            Ok(())
        })
    }
}

fn size_in(state: &RecordState) -> u64 {
    state.info().and_then(|info| info.size).unwrap_or(0).into()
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
