//! `tick` and `crowd`: many live players of 64 KB on a tick loop, saved only by autosave.

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use playervault::{EventKind, Session, Store, Vault};

use super::{DEADLINE, Run, STORE, join_all, quantile};
use crate::engines::key;
use crate::measure::{PeakMemory, processor_time};
use crate::records::Save;

const TICK: Duration = Duration::from_millis(50);
const TICKS_A_SECOND: usize = 20;
/// One player in so many has each save read back. It shares no factor with the ticks.
const WATCHED_STRIDE: usize = 37;

/// What our calls take of each tick, while one compaction follows another.
pub fn tick(run: &mut Run) -> Result<()> {
    let (vault, count) = (Vault::open(run.folder)?, run.scaled(2_000));
    run.fill(&vault, count, 64 << 10)?;
    let (players, sessions) = join_all(&vault, count)?;
    let (mut compaction, mut compactions, mut spent) = (vault.compact(), 0, Vec::new());
    every_tick(run.scaled(30 * TICKS_A_SECOND), |tick| {
        if let Some(done) = compaction.try_take() {
            done?;
            (compaction, compactions) = (vault.compact(), compactions + 1);
        }
        let start = Instant::now();
        due(&sessions, tick).try_for_each(|session| change(session, tick))?;
        players.events().for_each(drop);
        // The first change of a path opens the record along it.
        spent.extend((tick >= TICKS_A_SECOND).then(|| start.elapsed().as_secs_f64() * 1e6));
        Ok(())
    })?;
    run.note("tick_p50_us", quantile(spent.clone(), 0.5));
    run.note("tick_p99_us", quantile(spent, 0.99));
    run.note("compactions", compactions.into());
    Ok(vault.shutdown(DEADLINE).wait()?)
}

pub fn durability(run: &mut Run) -> Result<()> {
    let (vault, count) = (Vault::open(run.folder)?, run.scaled(10_000));
    let encoded_bytes = run.fill(&vault, count, 64 << 10)?;
    vault.shutdown(DEADLINE).wait()?;
    drop(vault);
    let (memory, vault) = (PeakMemory::start(), Vault::open(run.folder)?);
    let (players, sessions) = join_all(&vault, count)?;
    let ticks = run.scaled(60 * TICKS_A_SECOND);
    let mut watched: HashMap<_, _> =
        sessions.iter().step_by(WATCHED_STRIDE).map(|it| (it.id(), Timeline::default())).collect();
    let (start, busy_before) = (Instant::now(), processor_time());
    every_tick(ticks, |tick| {
        for event in players.events() {
            match event.kind {
                EventKind::Saved(version) => watched
                    .get_mut(&event.session)
                    .into_iter()
                    .for_each(|timeline| timeline.saves.push((version, Instant::now()))),
                EventKind::SaveFailed(error) => bail!(error),
                _ => {}
            }
        }
        due(&sessions, tick).try_for_each(|session| {
            watched
                .get_mut(&session.id())
                .into_iter()
                .for_each(|timeline| timeline.changes.push((tick, Instant::now())));
            change(session, tick)
        })
    })?;
    let end = Instant::now();
    run.note("cores", (processor_time() - busy_before).div_duration_f64(start.elapsed()));

    run.note("memory_over_encoded", memory.bytes() as f64 / encoded_bytes as f64);
    let mut lags = Vec::new();
    for session in sessions.iter().step_by(WATCHED_STRIDE) {
        lags.extend(watched[&session.id()].lags(players.store(), session, end)?);
    }
    run.note("longest_unsaved_s", quantile(lags, 1.0));
    let live: Option<u64> = sessions[0].get("coins")?;
    vault.shutdown(DEADLINE).wait()?;
    let stored: Option<Save> = Vault::open(run.folder)?.store(STORE)?.get(&key(0)).wait()?;
    ensure!(stored.map(|save| save.coins) == live, "the stored results are wrong");
    Ok(())
}

/// When one player changed, by tick, and when the game heard of each version.
#[derive(Default)]
struct Timeline {
    changes: Vec<(usize, Instant)>,
    saves: Vec<(u64, Instant)>,
}

impl Timeline {
    /// Seconds from each change to the first version that holds it, or to the `end`.
    fn lags(&self, store: &Store, session: &Session, end: Instant) -> Result<Vec<f64>> {
        let mut held = Vec::new();
        for (version, heard) in &self.saves {
            let save: Option<Save> = store.get_version(&session.player().key(), *version).wait()?;
            held.push((save.context("a version is missing")?.stats.played_s, *heard));
        }
        let lag = |(tick, changed): &(usize, Instant)| {
            let saved = held.iter().find(|(last, heard)| heard > changed && *last >= *tick as u64);
            (saved.map_or(end, |(_, heard)| *heard) - *changed).as_secs_f64()
        };
        Ok(self.changes.iter().map(lag).collect())
    }
}

/// Each player has one tick in every second.
fn due(sessions: &[Session], tick: usize) -> impl Iterator<Item = &Session> {
    sessions.iter().skip(tick % TICKS_A_SECOND).step_by(TICKS_A_SECOND)
}

fn change(session: &Session, tick: usize) -> Result<()> {
    session.update("coins", |coins: u64| coins + 1)?;
    Ok(session.set("stats/played_s", tick)?)
}

fn every_tick(ticks: usize, mut work: impl FnMut(usize) -> Result<()>) -> Result<()> {
    let start = Instant::now();
    (0..ticks).try_for_each(|tick| {
        thread::sleep((TICK * tick as u32).saturating_sub(start.elapsed()));
        work(tick)
    })
}
