//! When retention runs by itself. Every server offers to, and the first to ask gets the turn.
//!
//! Turns only save work. Two passes at once would be safe.

use std::sync::Arc;
use std::time::Duration;

use super::super::connection::only;
use super::super::database::Database;
use super::super::pool::{PATIENCE, Seeing};
use super::super::rows::{seal, unseal};
use super::pass::Pass;
use crate::error::Result;
use crate::host::Time;
use crate::record::Ageing;

/// So a tool that has the vault open for a moment starts nothing.
const LOOK_EVERY: Duration = Duration::from_secs(60);
/// Keys that have been written lately are thinned this often, and all keys once a day.
const PASS_EVERY: Duration = Duration::from_secs(15 * 60);
const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// A turn that ends too far ahead was taken by a wrong clock.
const TAKE_TURN: &str =
    "update vault set next_pass = $2 where next_pass not between $1 and $2 + ($2 - $1)
    returning last_pass, last_full_pass";
const KEEP_TURN: &str = "update vault set next_pass = $1";
const END_TURN: &str = "update vault set last_pass = $1, last_full_pass = $2";

impl Database {
    pub(in super::super) async fn keep_tending(self: Arc<Self>) {
        loop {
            tokio::time::sleep(LOOK_EVERY + self.host.random.up_to(LOOK_EVERY)).await;
            if let Err(error) = self.tend_if_due().await {
                tracing::warn!(%error, "retention did not finish, and will be run again");
            }
        }
    }

    pub(in super::super) async fn tend_if_due(&self) -> Result<()> {
        let (_alone, now) = (self.tending.lock().await, self.now());
        let turn_ends = || (self.now() + PASS_EVERY).unix_micros();
        let taken =
            self.pool.write(TAKE_TURN, &[&now.unix_micros(), &turn_ends()], PATIENCE).await?;
        let Some(&(last, last_full)) = taken.first() else {
            // It also keeps the clock of a server that only writes in step.
            return self.note_time().await.map(drop);
        };
        let is_full = now.distance(Time::from_unix_micros(last_full)) >= DAY;
        // A key's last autosaves are old enough only a while after it was last written.
        let lately = Time::from_unix_micros(last).min(now) - 2 * PASS_EVERY;
        let mut pass =
            Pass::begin(self, if is_full { Time::from_unix_micros(i64::MIN) } else { lately })
                .await?;
        while pass.step().await? {
            self.pool.write::<()>(KEEP_TURN, &[&turn_ends()], PATIENCE).await?;
        }
        let (last, last_full) =
            (now.unix_micros(), if is_full { now.unix_micros() } else { last_full });
        self.pool.write::<()>(END_TURN, &[&last, &last_full], PATIENCE).await.map(drop)
    }

    /// Whether this process has seen time pass that the vault should hear of before it closes.
    pub(in super::super) fn has_time_to_note(&self) -> bool {
        self.host.clock.uptime().saturating_sub(*self.noted_time.lock()) >= PASS_EVERY
    }

    /// Tells the vault the time, so that a later jump of the clock is seen as one.
    pub(in super::super) async fn note_time(&self) -> Result<Ageing> {
        loop {
            let read = self.pool.read("select ageing from vault", &[], Seeing::Durable, PATIENCE);
            let (stored,): (Vec<u8>,) = only(read.await?)?;
            // Starting afresh takes all time so far for a jump, which only keeps versions longer.
            let mut ageing: Ageing = unseal(&stored).unwrap_or_default();
            let uptime = self.host.clock.uptime();
            ageing.observe(self.now(), uptime.saturating_sub(*self.noted_time.lock()));
            let replace = "update vault set ageing = $2 where ageing = $1 returning format";
            if !self
                .pool
                .write::<()>(replace, &[&stored, &seal(&ageing)], PATIENCE)
                .await?
                .is_empty()
            {
                *self.noted_time.lock() = uptime;
                return Ok(ageing);
            }
        }
    }
}
