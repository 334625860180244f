//! Saves changed players in the background, spread over the interval.
//!
//! The interval is cut into ticks, and each session falls on one at random. The saves of a tick
//! share a sync, so there are about 20 syncs a second at most, however many players there are.

use std::sync::{Arc, Weak};
use std::time::Duration;

use super::roster::Roster;
use crate::host::Clock;

pub(super) const MIN_TICK: Duration = Duration::from_millis(50);
const MAX_TICKS: u128 = 1000;

pub(super) fn start(roster: &Arc<Roster>) {
    let clock = roster.client.host.clock.clone();
    // Servers that start together still do not tick together.
    let first = clock.after(roster.client.host.random.up_to(MIN_TICK));
    roster.client.executor.spawn_background(run(
        Arc::downgrade(roster),
        clock,
        roster.rules.autosave,
        first,
    ));
}

async fn run(roster: Weak<Roster>, clock: Clock, interval: Duration, mut due: Duration) {
    let ticks = (interval.as_micros() / MIN_TICK.as_micros()).clamp(1, MAX_TICKS) as u32;
    let tick = interval / ticks;
    let mut next = 0;
    loop {
        clock.sleep_until(due).await;
        let Some(roster) = roster.upgrade() else { return };
        // After a stall, the missed ticks run as one.
        let now = clock.uptime();
        let elapsed =
            (now.saturating_sub(due).as_micros() / tick.as_micros() + 1).min(ticks.into()) as u32;
        let falls_now = |stagger: u32| (stagger % ticks + ticks - next) % ticks < elapsed;
        for session in roster.sessions_where(|session| {
            falls_now(session.stagger) && session.unsaved_for(now).is_some()
        }) {
            session.autosave();
        }
        next = (next + elapsed) % ticks;
        due = if elapsed == ticks {
            now.saturating_add(tick)
        } else {
            due.saturating_add(tick * elapsed)
        };
    }
}
