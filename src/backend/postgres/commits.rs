//! Commits a batch: plans each commit on what is known of its keys, and sends them all in one
//! statement that checks those keys' stamps.
//!
//! No transaction stays open between round trips, so a server that stalls holds nobody up.

use std::collections::HashSet;
use std::sync::Arc;

use super::batches::{Job, fail_all};
use super::database::Database;
use super::plan::{Plan, Planned, Seen, plan};
use super::pool::{PATIENCE, Seeing};
use super::reads::KEYS_AT_ONCE;
use super::rows::new_token;
use super::send::{Outgoing, Sent};
use crate::backend::{Commit, Fetch, HistoryRange, Mutation, Verdict, Write};
use crate::error::{Error, ErrorKind, Result};

pub(super) const COMMITS_AT_ONCE: usize = 512;
/// How often a batch's commits are planned again because other servers came first.
const ROUNDS: usize = 64;

pub(super) type CommitJob = Job<Commit, Verdict>;

impl Database {
    /// A lease's end is planned here, so the clock is set first.
    pub(super) async fn answer_renewals(self: Arc<Self>, jobs: Vec<CommitJob>) {
        match self.pool.read::<()>("select", &[], Seeing::Durable, PATIENCE).await {
            Ok(_) => self.answer_commits(jobs).await,
            Err(error) => fail_all(jobs, &error),
        }
    }

    pub(super) async fn answer_commits(self: Arc<Self>, mut jobs: Vec<CommitJob>) {
        let mut rounds_lost = 0;
        while !jobs.is_empty() && rounds_lost < ROUNDS {
            let (now, later) = independent_first(jobs);
            let count = now.len();
            jobs = self.round(now).await;
            rounds_lost = if jobs.len() == count { rounds_lost + 1 } else { 0 };
            jobs.extend(later);
        }
        let contended =
            Error::new(ErrorKind::Unavailable, "other servers came first again and again");
        fail_all(jobs, &contended);
    }

    /// Returns the jobs whose keys have changed meanwhile.
    async fn round(&self, jobs: Vec<CommitJob>) -> Vec<CommitJob> {
        let (mut outgoing, mut unplanned) = (Vec::new(), Vec::new());
        let barriers = self.barriers_for(&jobs).await;
        for job in jobs {
            let passage = match &barriers {
                Ok(barriers) => self.check_barriers(barriers, &job.question),
                Err(error) if job.question.is_guarded() => Err(error.clone()),
                Err(_) => Ok(()),
            };
            if let Err(refusal) = passage {
                outgoing.extend(refuse(job, Err(refusal)));
                continue;
            }
            match self.plan_from_cache(&job.question) {
                Some(planned) => outgoing.push((job, Outgoing::Apply(planned))),
                None => unplanned.push(job),
            }
        }
        match self.look_at(&unplanned).await {
            Err(error) => fail_all(unplanned, &error),
            Ok(seen) => {
                for (job, seen) in unplanned.into_iter().zip(seen) {
                    let refusal = match seen.and_then(|seen| self.plan(&job.question, &seen)) {
                        Ok(Plan::Apply(planned)) => {
                            outgoing.push((job, Outgoing::Apply(planned)));
                            continue;
                        }
                        Ok(Plan::Conflict | Plan::LacksValue) => Ok(Verdict::Conflict),
                        Err(error) => Err(error),
                    };
                    outgoing.extend(refuse(job, refusal));
                }
            }
        }

        let mut stale = Vec::new();
        for (job, sent) in self.send(outgoing, barriers.map_or(0, |seen| seen.stamp)).await {
            match sent {
                Sent::Over(outcome) => job.answer(outcome),
                Sent::Stale => stale.push(job),
                Sent::BesideDamage => stale.extend(Box::pin(self.round(vec![job])).await),
            }
        }
        stale
    }

    fn plan(&self, commit: &Commit, seen: &[Seen]) -> Result<Plan> {
        plan(commit, seen, self.now(), new_token(&self.host.random))
    }

    /// Only a plan that applies is of use, since the cache may be out of date.
    fn plan_from_cache(&self, commit: &Commit) -> Option<Planned> {
        let cached = |write: &Write| {
            let key = self.cache.key(&write.address)?;
            let time = key.latest().map(|latest| latest.info.time);
            let value = self.cache.value(&write.address).filter(|(of, _)| Some(*of) == time);
            Some(Seen { key, value: value.map(|(_, value)| Ok(Some(value))), has_version: false })
        };
        match self.plan(commit, &commit.writes.iter().map(cached).collect::<Option<Vec<_>>>()?) {
            Ok(Plan::Apply(planned)) => Some(planned),
            _ => None,
        }
    }

    /// Reads all that the plan of each job can need.
    async fn look_at(&self, jobs: &[CommitJob]) -> Result<Vec<Result<Vec<Seen>>>> {
        let writes = jobs.iter().flat_map(|job| &job.question.writes);
        let wanted: Vec<_> = writes
            .map(|write| match write.mutation {
                Mutation::Record { version: Some(_), .. } => (&write.address, Fetch::WithValue),
                _ => (&write.address, Fetch::InfoOnly),
            })
            .collect();
        let mut fetched = Vec::with_capacity(wanted.len());
        for some in wanted.chunks(KEYS_AT_ONCE) {
            fetched.extend(self.fetch(some, Seeing::Anything).await?);
        }

        let (mut fetched, mut all) = (fetched.into_iter(), Vec::new());
        for job in jobs {
            let mut seen = Vec::new();
            for (write, fetched) in job.question.writes.iter().zip(&mut fetched) {
                let fetched = match fetched {
                    Err(_) if replaces_an_entry(write) => {
                        self.fetch_to_replace(&write.address).await
                    }
                    fetched => fetched,
                };
                // After the key, so that a drop in between changes the stamp.
                let has_version = self.has_version(write).await;
                seen.push(fetched.and_then(|fetched| {
                    Ok(Seen {
                        key: fetched.key,
                        value: Some(fetched.value),
                        has_version: has_version?,
                    })
                }));
            }
            all.push(seen.into_iter().collect());
        }
        Ok(all)
    }

    async fn has_version(&self, write: &Write) -> Result<bool> {
        let Mutation::Pin(change) = write.mutation else { return Ok(false) };
        let range = HistoryRange::newest_up_to(change.version());
        let nearest = self.history(&write.address, &range, Seeing::Anything).await?;
        Ok(nearest.first().is_some_and(|info| info.number == change.version()))
    }
}

/// Such a write needs nothing of what the key holds.
fn replaces_an_entry(write: &Write) -> bool {
    write.revision.is_none()
        && matches!(write.mutation, Mutation::PutEntry { .. } | Mutation::DeleteEntry)
}

/// Answers `job`, unless an attempt in doubt must be settled first.
fn refuse(job: CommitJob, refusal: Result<Verdict>) -> Option<(CommitJob, Outgoing)> {
    let may_pass = refusal.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable);
    if job.question.in_doubt_since.is_some() && !may_pass {
        return Some((job, Outgoing::Refuse(refusal)));
    }
    job.answer(refusal);
    None
}

/// Sets apart the jobs that share a key or a lane with an earlier one.
fn independent_first(jobs: Vec<CommitJob>) -> (Vec<CommitJob>, Vec<CommitJob>) {
    let (mut keys, mut lanes) = (foldhash::HashSet::default(), HashSet::new());
    jobs.into_iter().partition(|job| {
        let Commit { id, writes, .. } = &job.question;
        let is_independent = !writes.iter().any(|write| keys.contains(&write.address));
        keys.extend(writes.iter().map(|write| write.address.clone()));
        lanes.insert((id.client, id.lane)) && is_independent
    })
}
