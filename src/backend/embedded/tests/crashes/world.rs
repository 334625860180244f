//! One seeded life of a vault, with a model of all that it has acknowledged.

use std::time::Duration;

use fastrand::Rng;
use futures_util::FutureExt;
use pollster::block_on;

use super::super::model::{Model, policy};
use super::super::rig::{Opened, Rig, pausing};
use super::super::workload::{any_write, pin, set_policy};
use super::{Phase, Tally};
use crate::backend::embedded::Crash;
use crate::backend::{Backend, Commit, Mutation, Scan, Verdict, Write};
use crate::error::{ErrorKind, Result};
use crate::host::Time;
use crate::record::{PinChange, Revision};

const KEYS: u8 = 9;

pub(super) struct World<'a> {
    pub(super) rig: Rig,
    pub(super) rng: Rng,
    /// Says how to repeat this run.
    label: String,
    tally: &'a mut Tally,
    model: Model,
    last_revision: Revision,
    /// The groups since the last acknowledgement whose outcome is unknown. One may be there, whole.
    doubtful: Vec<(Vec<Commit>, Time)>,
    /// What the engine was doing when the disk stopped.
    stopped_in: Option<Phase>,
}

impl<'a> World<'a> {
    pub(super) fn new(seed: u64, label: String, tally: &'a mut Tally) -> Self {
        Self {
            rig: Rig::new(seed),
            rng: Rng::with_seed(!seed),
            label,
            tally,
            model: Model::default(),
            last_revision: Revision::ABSENT,
            doubtful: Vec::new(),
            stopped_in: None,
        }
    }

    pub(super) fn note_phase(&mut self, phase: Phase) {
        if self.rig.disk().is_stopped() {
            self.stopped_in.get_or_insert(phase);
        }
    }

    /// No failure of the disk may ever look like damage.
    #[track_caller]
    fn tolerate<T>(&self, outcome: Result<T>) -> Option<T> {
        let may_pass =
            |kind| matches!(kind, ErrorKind::Unavailable | ErrorKind::DiskFull | ErrorKind::Busy);
        outcome
            .inspect_err(|error| assert!(may_pass(error.kind()), "{}: {error:?}", self.label))
            .ok()
    }

    /// Opens the vault, checks it, plays `actions` and closes it, or gets as far as the disk lets it.
    pub(super) fn live(&mut self, actions: usize) {
        let opened = self.tolerate(self.rig.try_open());
        self.note_phase(Phase::Recovery);
        let Some(vault) = opened.filter(|_| !self.rig.disk().is_stopped()) else { return };
        self.check_recovered(&vault);
        self.send(&vault, vec![vec![set_policy(&policy())]]);
        for _ in 0..actions {
            if self.rig.disk().is_stopped() {
                return;
            }
            self.act(&vault);
        }
        if self.rng.bool() {
            vault.stepper.close();
            self.note_phase(Phase::Close);
        }
    }

    pub(super) fn crash(&mut self) {
        *self.tally.entry(self.stopped_in.take().unwrap_or(Phase::Rest)).or_default() += 1;
        self.rig.disk().crash(if self.rng.u8(..3) == 0 { Crash::Kill } else { Crash::PowerCut });
    }

    /// On a disk that works, the vault must be sound, before recovery and after it.
    pub(super) fn check_at_rest(&mut self) {
        self.rig.disk().fail_one_in(None);
        self.rig.disk().set_capacity(None);
        if self.last_revision > Revision::ABSENT {
            let findings = self.rig.verify_closed();
            assert!(
                findings.as_ref().is_ok_and(|found| found.is_sound()),
                "{}: {findings:?}",
                self.label
            );
        }
        let vault = self.rig.try_open().unwrap_or_else(|error| panic!("{}: {error}", self.label));
        self.check_recovered(&vault);
        // What recovery has shown must last, though nothing has been written since.
        let vault = self.rig.restart(Crash::PowerCut);
        self.check_recovered(&vault);
        self.verify(&vault);
    }

    fn check_recovered(&mut self, vault: &Opened) {
        let doubtful = std::mem::take(&mut self.doubtful);
        let Err(difference) = self.model.compare(vault) else { return };
        let with = |(commits, sent): &(Vec<Commit>, Time)| {
            let mut model = self.model.clone();
            commits.iter().for_each(|commit| model.apply(&commit.writes, *sent));
            model
        };
        let group = doubtful.iter().find(|group| with(group).compare(vault).is_ok());
        let group = group.unwrap_or_else(|| panic!("{}: {difference}", self.label));
        self.model = with(group);
        // Its sender may ask again, and must not have it applied twice.
        let last = group.0.last().unwrap();
        let answer = vault.storage.commit(last).now_or_never();
        assert!(matches!(answer, Some(Ok(Verdict::Applied(_)))), "{}: {answer:?}", self.label);
    }

    fn verify(&mut self, vault: &Opened) {
        let findings = vault.verify_while(|| self.now_and_then(vault));
        let findings = self.tolerate(findings);
        assert!(
            findings.as_ref().is_none_or(|found| found.is_sound()),
            "{}: {findings:?}",
            self.label
        );
    }

    fn act(&mut self, vault: &Opened) {
        match self.rng.u8(..40) {
            0..4 => self.rig.clock.advance(Duration::from_secs(self.rng.u64(..60))),
            4..7 => {
                vault.stepper.engine.index.checkpoint();
                self.note_phase(Phase::Checkpoint);
            }
            7..9 => {
                let compacted = vault.compact_while(|| self.now_and_then(vault));
                self.tolerate(compacted);
                self.note_phase(Phase::Compaction);
            }
            9..11 => {
                vault.stepper.tend(&mut pausing(|| self.now_and_then(vault)));
                self.note_phase(Phase::Compaction);
            }
            11 => self.verify(vault),
            _ => self.write(vault),
        }
    }

    /// Once a read has shown that a doubtful group is not there, it may never come back.
    fn can_read(&mut self, vault: &Opened) -> bool {
        let everything = Scan::of_prefix("", 1);
        let can_read = self.tolerate(block_on(vault.storage.scan_records(&everything))).is_some();
        self.doubtful.retain(|_| !can_read);
        can_read
    }

    /// What goes on during upkeep.
    fn now_and_then(&mut self, vault: &Opened) {
        self.note_phase(Phase::Compaction);
        match self.rng.u8(..24) {
            _ if self.rig.disk().is_stopped() => {}
            0..3 => self.write(vault),
            3..6 => self.change_a_pin(vault),
            6 if self.can_read(vault) => {
                self.model.compare(vault).unwrap_or_else(|error| panic!("{}: {error}", self.label))
            }
            _ => {}
        }
    }

    /// A group of one to three commits, each of one or two keys.
    fn write(&mut self, vault: &Opened) {
        if self.rng.u8(..10) == 0 || !self.can_read(vault) {
            return self.change_a_pin(vault);
        }
        let mut keys: Vec<_> = (0..KEYS).collect();
        self.rng.shuffle(&mut keys);
        let mut commits = Vec::new();
        for keys in keys.chunks(self.rng.usize(1..=2)).take(self.rng.usize(1..=3)) {
            commits.push(
                keys.iter()
                    .map(|key| any_write(*key, &mut self.model, vault, &mut self.rng))
                    .collect(),
            );
        }
        self.send(vault, commits);
    }

    fn change_a_pin(&mut self, vault: &Opened) {
        let written = self.model.records.iter().filter(|(_, record)| !record.versions.is_empty());
        let Some((address, record)) = self.rng.choice(written.collect::<Vec<_>>()) else { return };
        let version = self.rng.u64(1..=record.versions.len() as u64);
        let change =
            if self.rng.u8(..3) == 0 { PinChange::Unpin(version) } else { PinChange::Pin(version) };
        self.send(vault, vec![vec![pin(address.clone(), change)]]);
    }

    fn send(&mut self, vault: &Opened, writes: Vec<Vec<Write>>) {
        let commits: Vec<_> =
            (0..).zip(writes).map(|(lane, writes)| vault.prepare(lane, writes)).collect();
        let (sent, segment) =
            (self.rig.clock.now(), vault.stepper.engine.appender.lock().end().segment);
        let mut replies: Vec<_> =
            commits.iter().map(|commit| vault.storage.commit(commit)).collect();
        let early: Vec<_> = replies.iter_mut().map(|reply| reply.now_or_never()).collect();
        let was_written = vault.stepper.write();
        let verdicts = replies
            .into_iter()
            .zip(early)
            .map(|(reply, early)| early.unwrap_or_else(|| block_on(reply)));

        let (revision_before, mut unknown) = (self.last_revision, Vec::new());
        for (commit, verdict) in commits.iter().zip(verdicts) {
            match (verdict, &commit.writes[0]) {
                (Ok(Verdict::Applied(applied)), _) => {
                    if was_written {
                        assert!(
                            applied.revision > revision_before,
                            "{}: a revision came again",
                            self.label
                        );
                        self.last_revision = self.last_revision.max(applied.revision);
                        self.doubtful.clear();
                    }
                    self.model.apply(&commit.writes, sent);
                }
                (Err(error), _) if error.kind() == ErrorKind::OutcomeUnknown => {
                    unknown.push(commit.clone())
                }
                (Err(error), Write { address, mutation: Mutation::Pin(change), .. })
                    if error.kind() == ErrorKind::NotFound =>
                {
                    assert!(
                        !self.model.record(address).must_keep(change.version(), sent),
                        "{}: {error}",
                        self.label
                    );
                }
                (verdict, _) => assert!(
                    self.tolerate(verdict).is_none(),
                    "{}: a commit was refused",
                    self.label
                ),
            }
        }
        // Only making room for a group can fail before anything is in doubt.
        let is_rolling =
            unknown.is_empty() || vault.stepper.engine.appender.lock().end().segment != segment;
        self.note_phase(if is_rolling { Phase::GrowingTheLog } else { Phase::Commit });
        self.doubtful.extend((!unknown.is_empty()).then_some((unknown, sent)));
    }
}
