//! `play-*` and `transform*`: players change three fields and save durably. Encoding is part of the work.

use anyhow::{Result, bail, ensure};
use fastrand::Rng;

use super::population::{HISTORY_CHECK_STRIDE, Population};
use super::schedule;
use crate::engines::{Access, Engine, Lobby, OURS, Shape, Version};
use crate::measure::{IN_FLIGHT, Timing, Trial, Workload, drive};
use crate::records::Player;

#[derive(Clone, Copy, PartialEq)]
pub enum Means {
    /// They are online, and in memory.
    Session,
    /// Each turn reads the stored record.
    Update,
}

pub struct Play<'a, P: Player> {
    means: Means,
    population: &'a Population<P>,
    script: Vec<Turn<P>>,
    /// Peers play only this much of the script.
    peer_turns: usize,
}

struct Turn<P: Player> {
    player: usize,
    changes: [P::Change; 3],
}

impl<'a, P: Player> Play<'a, P> {
    pub fn new(
        population: &'a Population<P>,
        means: Means,
        saves_per_key: usize,
        our_saves_per_key: usize,
        rng: &mut Rng,
    ) -> Self {
        let mut players = population.players.clone();
        let script = schedule::turns(players.len(), our_saves_per_key.max(saves_per_key), rng)
            .into_iter()
            .map(|player| Turn { player, changes: players[player].play(rng) })
            .collect();
        Self { means, population, script, peer_turns: saves_per_key * players.len() }
    }

    fn play(&self, engine: &impl Engine, script: &[Turn<P>]) -> Result<Timing> {
        fn timed<P: Player>(mut lobby: impl Lobby<P>, script: &[Turn<P>]) -> Result<Timing> {
            let timing =
                drive(IN_FLIGHT, script.iter(), |turn| lobby.play(turn.player, &turn.changes))?;
            lobby.leave().map(|()| timing)
        }
        match self.means {
            Means::Session => timed(engine.join(&self.population.players)?, script),
            Means::Update => timed(engine.updates(self.population.players.len())?, script),
        }
    }

    fn check(&self, engine: &impl Engine, script: &[Turn<P>]) -> Result<()> {
        let mut histories = vec![Vec::new(); self.population.players.len()];
        for turn in script {
            histories[turn.player].push(&turn.changes);
        }
        for (player, turns) in histories.iter().enumerate() {
            let mut expected = self.population.players[player].clone();
            for turn in turns {
                match self.means {
                    Means::Session => turn.iter().for_each(|change| expected.apply(change)),
                    Means::Update => expected.take_turn(turn),
                }
            }
            let key = &self.population.keys[player];
            ensure!(
                self.read(engine, player, Version::Latest)? == expected,
                "the latest {key} differs"
            );
            // Our updates of one key share versions.
            if player.is_multiple_of(HISTORY_CHECK_STRIDE) && histories.len() > IN_FLIGHT {
                // Every save must have made a version, on top of the first.
                self.read(engine, player, Version::Number(turns.len() as u64 + 1))?;
                // A different age for each, spread over the whole history.
                self.check_old(engine, player, &turns[..=player * turns.len() / histories.len()])?;
            }
        }
        Ok(())
    }

    /// Checks the version that the last of `turns` should have made.
    ///
    /// An autosave between two changes of a turn adds a version, so an earlier state is right too,
    /// as long as every version holds at least one change.
    fn check_old(
        &self,
        engine: &impl Engine,
        player: usize,
        turns: &[&[P::Change; 3]],
    ) -> Result<()> {
        let version = Version::Number(turns.len() as u64 + 1);
        let stored = self.read(engine, player, version)?;
        let mut state = self.population.players[player].clone();
        for (applied, change) in (1usize..).zip(turns.iter().copied().flatten()) {
            state.apply(change);
            if self.means == Means::Update && applied.is_multiple_of(3) {
                state.count_turn();
            }
            if applied >= turns.len() && state == stored {
                return Ok(());
            }
        }
        bail!("{} differs at {version:?}", self.population.keys[player])
    }

    fn read(&self, engine: &impl Engine, player: usize, version: Version) -> Result<P> {
        Ok(rmp_serde::from_slice(&self.population.read(engine, player, version)?)?)
    }
}

impl<P: Player> Workload for Play<'_, P> {
    fn trial<E: Engine>(&self) -> Result<Trial<'_>> {
        let script =
            if E::NAME.starts_with(OURS) { &self.script } else { &self.script[..self.peer_turns] };
        let access = if self.means == Means::Update { Access::Reads } else { Access::Writes };
        Ok(Box::new(move |folder| {
            self.population.run::<E>(
                folder,
                Shape { access, ..self.population.shape() },
                Ok,
                |engine| self.play(engine, script),
                |engine| self.check(engine, script),
            )
        }))
    }
}
