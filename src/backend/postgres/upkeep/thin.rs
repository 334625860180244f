//! Applies a policy to one key's versions.
//!
//! It holds no lock while it reads and decides. Each run of versions goes in one statement, which
//! does nothing if a pin, a new policy or another server's retention has come in between.

use bytes::Bytes;

use super::super::database::Database;
use super::super::head::Key;
use super::super::pool::{PATIENCE, Seeing};
use super::super::rows::{Described, bigint, new_token, seal, unseal};
use crate::backend::history::{Encoded, Form};
use crate::backend::{Compacted, HistoryRange, Order};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Ageing, At, Fate, Retention, Superseded, VersionInfo};
use crate::value::Document;

/// Versions that one statement lists, or drops.
const AT_ONCE: usize = 4096;
/// A version that has to be stored anew is stored whole after this many deltas.
const LONGEST_CHAIN: u32 = 32;
const DROP: &str = "select drop_versions($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";

/// A store's policy, and the stamp of the entry that it was read from.
pub(super) struct Policy {
    pub(super) retention: Retention,
    pub(super) stamp: i64,
}

pub(super) struct Thinning<'a> {
    pub(super) database: &'a Database,
    pub(super) address: &'a Address,
    pub(super) policy: &'a Policy,
    pub(super) ageing: &'a Ageing,
    pub(super) done: &'a mut Compacted,
}

#[derive(Default)]
struct Walk {
    key: Key,
    /// The last version that stays, and the deltas that it rests on.
    kept: Option<Described>,
    deltas: u32,
    /// The first of the versions since then that are still to go, and their count.
    gap: Option<(VersionInfo, usize)>,
}

fn overtaken() -> Error {
    Error::new(ErrorKind::Busy, "a pin, a new policy or another server came first")
}

impl Thinning<'_> {
    /// Versions up to `from`, which is a full copy, are left as they are.
    ///
    /// `Busy` if it was overtaken, and `Corrupt` if damage hides what versions there are.
    pub(super) async fn run(mut self, from: Option<u64>) -> Result<()> {
        let (times, order) = (HistoryRange::ALL_TIMES, Order::OldestFirst);
        let mut range =
            HistoryRange { times, order, after: from.map(|from| from - 1), limit: AT_ONCE };
        let (mut walk, mut undecided) = (Walk::default(), None);
        loop {
            let (key, page) =
                self.database.versions_in(self.address, &range, Seeing::Anything).await?;
            if undecided.is_none() {
                walk.key = key;
            }
            for sealed in &page {
                let damaged = || crate::backend::corrupt("one of the key's versions is damaged");
                let mut next: Described = unseal(sealed).ok_or_else(damaged)?;
                range.after = Some(next.info.number);
                if let Some(version) = undecided.take() {
                    match from.is_some() && walk.kept.is_none() {
                        true => walk.kept = Some(version),
                        false => self.decide(&mut walk, version, &mut next).await?,
                    }
                }
                undecided = Some(next);
            }
            if page.len() < AT_ONCE {
                let Some(newest) = &mut undecided else { return Ok(()) };
                return self.close_gap(&mut walk, newest).await;
            }
        }
    }

    async fn decide(
        &mut self,
        walk: &mut Walk,
        mut version: Described,
        next: &mut Described,
    ) -> Result<()> {
        let is_pinned =
            walk.key.record().is_some_and(|record| record.pins.contains(version.info.number));
        let superseded = Superseded {
            version: &version.info,
            next: &next.info,
            is_pinned,
            follows_a_kept_version: walk.kept.is_some(),
        };
        let fate = self.policy.retention.fate(&superseded, self.ageing);
        if fate == Fate::Keep {
            self.close_gap(walk, &mut version).await?;
            walk.deltas = if matches!(version.form, Form::Delta) { walk.deltas + 1 } else { 0 };
            walk.kept = Some(version);
            return Ok(());
        }
        walk.key.expired.note_dropped(version.info.number, fate, &next.info);
        let (_, count) = walk.gap.get_or_insert((version.info, 0));
        *count += 1;
        if *count == AT_ONCE { self.close_gap(walk, next).await } else { Ok(()) }
    }

    /// Drops the versions that are to go before `after`, and stores that so as to do without them.
    async fn close_gap(&mut self, walk: &mut Walk, after: &mut Described) -> Result<()> {
        let Some((first, count)) = walk.gap.take() else { return Ok(()) };
        let mut after_row = None;
        if matches!(after.form, Form::Delta) {
            let base = walk.kept.as_ref().filter(|_| walk.deltas < LONGEST_CHAIN);
            let (form, body) =
                self.restate(after.info.number, base.map(|base| base.info.number)).await?;
            *after = Described::new(after.info.clone(), after.until, form, &body);
            after_row = Some(after.row(self.address, body));
        }
        let (before_number, before_info) = (walk.kept.as_mut())
            .map(|before| {
                before.until.get_or_insert(first.time);
                (bigint(before.info.number), seal(before))
            })
            .unzip();

        let Database { pool, host, .. } = self.database;
        let (policy, stamp) = (Retention::address(self.address.store()), new_token(&host.random));
        let held: Vec<(bool,)> = pool
            .write(
                DROP,
                &[
                    &self.address.as_str().as_bytes(),
                    &walk.key.tended,
                    &policy.as_str().as_bytes(),
                    &self.policy.stamp,
                    &stamp,
                    &seal(&walk.key.expired),
                    &bigint(first.number),
                    &(bigint(after.info.number) - 1),
                    &before_number,
                    &before_info,
                    &after_row,
                ],
                PATIENCE,
            )
            .await?;
        if held != [(true,)] {
            return Err(overtaken());
        }
        walk.key.tended = stamp;
        self.done.versions_dropped += count as u64;
        Ok(())
    }

    /// Version `number` as a delta against version `base` if that pays, and else whole.
    async fn restate(&mut self, number: u64, base: Option<u64>) -> Result<(Form, Bytes)> {
        let Some(value) = self.value(number).await? else {
            self.done.met_losses = true;
            return Ok((Form::Lost, Bytes::new()));
        };
        let old = match base {
            Some(base) => self.value(base).await?,
            None => None,
        };
        let Encoded { form, body, .. } = Encoded::of(value, old);
        Ok((form, body))
    }

    /// `None` if it has none, or if that is lost.
    async fn value(&self, number: u64) -> Result<Option<Document>> {
        match self.database.version(self.address, At::Version(number), Seeing::Anything).await {
            Ok(version) => Ok(version.ok_or_else(overtaken)?.value),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(overtaken()),
            Err(error) if error.kind() == ErrorKind::Corrupt => Ok(None),
            Err(error) => Err(error),
        }
    }
}
