//! `steady`: saves of live 4 KB players, for long enough that compaction runs again and again.

use std::time::{Duration, Instant};

use anyhow::Result;
use playervault::{Retention, Vault};

use super::{DEADLINE, Run, STORE, join_all};
use crate::measure::{IN_FLIGHT, bytes_on_disk, drive};

const PLAYERS: usize = 1_000;
const SAVES_PER_SLICE: usize = 50 * PLAYERS;
/// As a history of 30 days would in time, this makes compaction drop as much as comes.
const HISTORY: Duration = Duration::from_secs(10);

pub fn measure(run: &mut Run) -> Result<()> {
    let length = Duration::from_secs(run.scaled(40) as u64);
    let aged = Game::start(run, "aged")?;
    let start = Instant::now();
    while start.elapsed() < length / 2 {
        aged.play()?;
    }
    let (start, mut slices) = (Instant::now(), 0);
    while start.elapsed() < length {
        slices += aged.play().map(|_| 1)?;
    }
    let steady = (slices * SAVES_PER_SLICE) as f64 / start.elapsed().as_secs_f64();
    aged.vault.shutdown(DEADLINE).wait()?;
    run.note("steady_disk_bytes", bytes_on_disk(run.folder)? as f64);

    let mut fresh = Vec::new();
    for round in 0..5 {
        fresh.push(Game::start(run, &round.to_string())?.play()?);
    }
    run.note("fresh_ops_per_s", super::quantile(fresh, 0.5));
    run.note("steady_ops_per_s", steady);
    Ok(())
}

struct Game {
    sessions: Vec<playervault::Session>,
    players: playervault::Players,
    vault: Vault,
}

impl Game {
    fn start(run: &mut Run, name: &str) -> Result<Self> {
        let vault = Vault::open(run.folder.join(name))?;
        vault.store(STORE)?.set_retention(Retention::default().keep_for(HISTORY)).wait()?;
        run.fill(&vault, PLAYERS, 4 << 10)?;
        let (players, sessions) = join_all(&vault, PLAYERS)?;
        Ok(Self { sessions, players, vault })
    }

    /// Returns the saves a second.
    fn play(&self) -> Result<f64> {
        let timing = drive(IN_FLIGHT, 0..SAVES_PER_SLICE, |turn| {
            if turn.is_multiple_of(IN_FLIGHT) {
                self.players.events().for_each(drop);
            }
            let session = &self.sessions[turn % PLAYERS];
            session.update("coins", |coins: u64| coins + 1)?;
            Ok(session.save())
        });
        Ok(timing?.ops_per_s)
    }
}
