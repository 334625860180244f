//! `steady`: saves of live 4 KB players, for long enough that compaction runs again and again.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use playervault::{At, Retention, Vault};

use super::{DEADLINE, Run, STORE, join_all};
use crate::engines::key;
use crate::measure::{IN_FLIGHT, bytes_on_disk, drive};
use crate::records::Save;

const PLAYERS: usize = 1_000;
const SAVES_PER_SLICE: usize = 50 * PLAYERS;
/// As a history of 30 days would in time, this makes compaction drop as much as comes.
const HISTORY: Duration = Duration::from_secs(10);

pub fn measure(run: &mut Run) -> Result<()> {
    let length = Duration::from_secs(run.scaled(40) as u64);
    let aged = Game::start(run, "aged")?;
    let before = aged.stored_coins()?;
    let (start, mut earlier_slices) = (Instant::now(), 0);
    while start.elapsed() < length / 2 {
        earlier_slices += aged.play().map(|_| 1)?;
    }
    let (start, mut slices) = (Instant::now(), 0);
    while start.elapsed() < length {
        slices += aged.play().map(|_| 1)?;
    }
    let steady = (slices * SAVES_PER_SLICE) as f64 / start.elapsed().as_secs_f64();
    let earned = ((earlier_slices + slices) * SAVES_PER_SLICE) as u64;
    ensure!(aged.stored_coins()? == before + earned, "the stored results are wrong");
    let first = aged.players.store().read(&key(0), At::Version(1)).wait();
    ensure!(run.is_quick || first.is_err(), "compaction has dropped nothing");
    aged.vault.shutdown(DEADLINE).wait()?;
    run.note("steady_disk_bytes", bytes_on_disk(run.folder)? as f64);

    let mut fresh = Vec::new();
    for round in 0..5 {
        let game = Game::start(run, &round.to_string())?;
        // The first slice also opens each record.
        game.play()?;
        fresh.push(game.play()?);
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

    fn stored_coins(&self) -> Result<u64> {
        let coins = |player| -> Result<u64> {
            let save: Option<Save> = self.players.store().get(&key(player)).wait()?;
            Ok(save.context("a player is missing")?.coins)
        };
        (0..PLAYERS).map(coins).sum()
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
