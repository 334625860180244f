//! `read`, `read-old` and `join`: getting at players who have a history.

use anyhow::Result;
use fastrand::Rng;

use super::save::Saves;
use crate::engines::{Access, Door, Engine, Shape, Version};
use crate::measure::{IN_FLIGHT, Timing, Trial, Workload, drive};
use crate::records::Player;

#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Current,
    Old,
    /// Each player once, after the engine has been opened again.
    Join,
}

pub struct Lookups<'a, P: Player> {
    history: Saves<'a, P>,
    target: Target,
    script: Vec<(usize, Version)>,
    /// The field that each player's join reads.
    fields: Vec<P::Change>,
}

impl<'a, P: Player> Lookups<'a, P> {
    pub fn new(history: Saves<'a, P>, target: Target, reads: usize, rng: &mut Rng) -> Self {
        let players = &history.population.players;
        let fields = players.iter().map(|player| player.pick_changes(rng)[0].clone()).collect();
        let mut version = |player: usize| match target {
            Target::Old => Version::Number(rng.u64(1..history.versions_of(player))),
            _ => Version::Latest,
        };
        let count = if target == Target::Join { players.len() } else { reads };
        let mut script: Vec<_> = (0..players.len())
            .cycle()
            .take(count)
            .map(|player| (player, version(player)))
            .collect();
        rng.shuffle(&mut script);
        Self { history, target, script, fields }
    }

    fn read(&self, engine: &impl Engine) -> Result<Timing> {
        let keys = &self.history.population.keys;
        drive(IN_FLIGHT, self.script.iter(), |(player, version)| {
            Ok(engine.get::<P>(&keys[*player], *version))
        })
    }

    fn join(&self, engine: &impl Engine) -> Result<Timing> {
        let players: Vec<_> = self.script.iter().map(|(player, _)| *player).collect();
        engine.door::<P>()?.pass(&players, |player| &self.fields[player])
    }
}

impl<P: Player> Workload for Lookups<'_, P> {
    fn trial<E: Engine>(&self) -> Result<Trial<'_>> {
        let (population, play) = (self.history.population, self.history.player::<E>()?);
        let access = if self.target == Target::Old { Access::OldReads } else { Access::Reads };
        let shape = Shape { access, ..population.shape() };
        Ok(Box::new(move |folder| {
            let prepare = |engine: E| {
                play(&engine)?;
                if self.target != Target::Join {
                    return Ok(engine);
                }
                engine.close()?;
                E::open(folder, shape)
            };
            let timed = |engine: &E| {
                if self.target == Target::Join { self.join(engine) } else { self.read(engine) }
            };
            population.run(folder, shape, prepare, timed, |engine| self.history.check(engine))
        }))
    }
}
