//! Sends planned commits to `apply_commits`, and reads what became of each.

use std::collections::HashMap;
use std::time::Duration;

use postgres_types::ToSql;
use uuid::Uuid;

use super::commits::CommitJob;
use super::database::Database;
use super::plan::Planned;
use super::pool::PATIENCE;
use super::rows::{HeadRow, UsageRow, VersionRow, check_fits_an_index, seal, unseal};
use crate::backend::watchers::Topic;
use crate::backend::{Commit, Verdict, Write};
use crate::error::{ErrorKind, Result};
use crate::host::Time;
use crate::record::Barriers;

/// A statement takes no further commit once it is this large.
const STATEMENT_BYTES: usize = 8 << 20;
/// The slowest network that a large commit is given time for.
const BYTES_PER_SECOND: usize = 2 << 20;
const APPLY: &str = "select * from apply_commits($1, $2, $3)";

pub(super) enum Outgoing {
    Apply(Planned),
    /// For a commit with an attempt in doubt. If that was applied, its verdict stands. Otherwise
    /// the refusal is recorded, so that the attempt cannot arrive late and apply after all.
    Refuse(Result<Verdict>),
}

pub(super) enum Sent {
    Over(Result<Verdict>),
    /// One of its keys is not as it was planned on.
    Stale,
    /// Damage to some key failed the whole statement.
    BesideDamage,
}

#[derive(Debug, ToSql)]
#[postgres(name = "sent_commit")]
struct SentCommit {
    place: i32,
    client: Uuid,
    lane: i64,
    sequence: i64,
    in_doubt_since: Option<i64>,
    time: i64,
    verdict: Vec<u8>,
    seen_barriers: Option<i64>,
}

#[derive(Debug, Default, ToSql)]
#[postgres(name = "sent_key")]
struct SentKey {
    place: i32,
    address: Vec<u8>,
    seen: Option<i64>,
    new_head: Option<HeadRow>,
    new_version: Option<VersionRow>,
    counted: Option<UsageRow>,
    topic: Option<String>,
}

#[derive(Default)]
struct Statement {
    commits: Vec<SentCommit>,
    keys: Vec<SentKey>,
    bytes: usize,
}

impl Database {
    pub(super) async fn send(
        &self,
        outgoing: Vec<(CommitJob, Outgoing)>,
        barriers_stamp: i64,
    ) -> Vec<(CommitJob, Sent)> {
        let (mut outgoing, mut sent) = (outgoing.into_iter().peekable(), Vec::new());
        while outgoing.peek().is_some() {
            let (mut statement, mut included) = (Statement::default(), Vec::new());
            while let Some((job, mut what)) =
                outgoing.next_if(|_| statement.bytes < STATEMENT_BYTES)
            {
                statement.add(&job.question, &mut what, barriers_stamp, self.now());
                included.push((job, what));
            }
            let (mut skipped, is_alone) = (self.apply(statement).await, included.len() == 1);
            for (place, (job, what)) in (0..).zip(included) {
                let outcome = match skipped.as_mut().map(|skipped| skipped.remove(&place)) {
                    Ok(None) => {
                        let verdict = self.take_in(&job.question, what);
                        sent.push((job, Sent::Over(verdict)));
                        continue;
                    }
                    Ok(Some(outcome)) => outcome,
                    Err(error) if error.kind() == ErrorKind::Corrupt && !is_alone => {
                        Sent::BesideDamage
                    }
                    Err(error) => Sent::Over(Err(error.clone())),
                };
                job.question.writes.iter().for_each(|write| self.cache.forget(&write.address));
                sent.push((job, outcome));
            }
        }
        sent
    }

    /// What became of each commit that was not applied, by its place.
    async fn apply(&self, statement: Statement) -> Result<HashMap<i32, Sent>> {
        let Statement { commits, keys, bytes } = statement;
        let patience = PATIENCE + Duration::from_secs((bytes / BYTES_PER_SECOND) as u64);
        let barriers = Vec::from(Barriers::address().as_str());
        let rows = self.pool.write(APPLY, &[&commits, &keys, &barriers], patience).await?;
        let outcome = |(place, why, known): (i32, String, Option<Vec<u8>>)| {
            let outcome = match why.as_str() {
                "stale" => Sent::Stale,
                "barriers" => {
                    *self.barriers.lock() = None;
                    Sent::Stale
                }
                "known" => Sent::Over(
                    known.and_then(|known| unseal(&known)).unwrap_or(Ok(Verdict::Forgotten)),
                ),
                _ => Sent::Over(Ok(Verdict::Forgotten)),
            };
            (place, outcome)
        };
        Ok(rows.into_iter().map(outcome).collect())
    }

    /// Notes in the cache what has been written.
    fn take_in(&self, commit: &Commit, written: Outgoing) -> Result<Verdict> {
        let Planned { applied, keys, .. } = match written {
            Outgoing::Apply(planned) => planned,
            Outgoing::Refuse(refusal) => return refusal,
        };
        for (write, key) in commit.writes.iter().zip(keys) {
            key.new
                .into_iter()
                .for_each(|new| self.cache.note(&write.address, new, key.value.clone()));
        }
        Ok(Verdict::Applied(applied))
    }
}

impl Statement {
    /// Takes the new versions out of `what`.
    fn add(&mut self, commit: &Commit, what: &mut Outgoing, barriers_stamp: i64, now: Time) {
        let place = self.commits.len() as i32;
        let locked = |write: &Write| SentKey {
            place,
            address: write.address.as_str().into(),
            ..SentKey::default()
        };
        let is_guarded = matches!(what, Outgoing::Apply(_)) && commit.is_guarded();
        let (verdict, time) = match what {
            Outgoing::Refuse(refusal) => {
                let writes = commit.writes.iter();
                self.keys.extend(
                    writes.filter(|write| check_fits_an_index(&write.address).is_ok()).map(locked),
                );
                (refusal.clone(), now)
            }
            Outgoing::Apply(Planned { applied, keys, bytes }) => {
                self.bytes += *bytes;
                self.keys.extend(commit.writes.iter().zip(keys).map(|(write, key)| {
                    let (new_version, counted) = key.version.take().unzip();
                    SentKey {
                        seen: Some(key.seen),
                        new_head: key.new.as_ref().map(|new| new.to_row(&write.address)),
                        new_version,
                        counted,
                        topic: key.wakes_watchers.then(|| Topic::of(&write.address).0.to_string()),
                        ..locked(write)
                    }
                }));
                (Ok(Verdict::Applied(applied.clone())), applied.time)
            }
        };
        self.commits.push(SentCommit {
            place,
            client: commit.id.client,
            lane: commit.id.lane.into(),
            sequence: commit.id.sequence.cast_signed(),
            in_doubt_since: commit.in_doubt_since.map(Time::unix_micros),
            time: time.unix_micros(),
            verdict: seal(&verdict),
            seen_barriers: is_guarded.then_some(barriers_stamp),
        });
    }
}
