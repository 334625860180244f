//! `save-*`: durable saves of records that are already encoded.

use anyhow::{Result, ensure};
use bytes::Bytes;
use fastrand::Rng;

use super::population::{HISTORY_CHECK_STRIDE, Population};
use super::schedule;
use crate::engines::{Engine, Version};
use crate::measure::{Trial, Workload, drive};
use crate::records::Player;

/// Holds every version in memory, shared by all engines. Pausing the clock to encode more would
/// give an engine's background work time for free.
pub struct Saves<'a, P> {
    population: &'a Population<P>,
    /// Who saves what, in order.
    script: Vec<(usize, Bytes)>,
    /// Each player's versions, from the first.
    histories: Vec<Vec<Bytes>>,
}

impl<'a, P: Player> Saves<'a, P> {
    pub fn new(population: &'a Population<P>, saves_per_key: usize, rng: &mut Rng) -> Result<Self> {
        let mut players = population.players.clone();
        let mut histories: Vec<_> =
            population.encoded.iter().map(|first| vec![first.clone()]).collect();
        let mut script = Vec::new();
        for player in schedule::turns(saves_per_key, rng) {
            players[player].advance(rng);
            let record = players[player].encode(population.encoded[player].len())?;
            histories[player].push(record.clone());
            script.push((player, record));
        }
        Ok(Self { population, script, histories })
    }

    fn check(&self, engine: &impl Engine) -> Result<()> {
        for (player, history) in self.histories.iter().enumerate() {
            let expect = |version, record: &Bytes| {
                let stored = self.population.read(engine, player, version)?;
                let key = &self.population.keys[player];
                ensure!(stored == record, "{key} differs at {version:?}");
                Ok(())
            };
            expect(Version::Latest, &history[history.len() - 1])?;
            if player.is_multiple_of(HISTORY_CHECK_STRIDE) {
                // A different age for each, so that together they cover every age.
                let old = (player / HISTORY_CHECK_STRIDE) % history.len();
                expect(Version::Number(old as u64 + 1), &history[old])?;
            }
        }
        Ok(())
    }
}

impl<P: Player> Workload for Saves<'_, P> {
    fn trial<E: Engine>(&self) -> Result<Trial<'_>> {
        let keys = &self.population.keys;
        let inputs: Vec<_> = self
            .script
            .iter()
            .map(|(player, record)| Ok((&keys[*player], E::input(record.clone())?)))
            .collect::<Result<_>>()?;
        Ok(Box::new(move |folder| {
            let timed = |engine: &E| {
                drive(inputs.iter(), |(key, input)| Ok(engine.save(key, input.clone())))
            };
            self.population.run(folder, timed, |engine| self.check(engine))
        }))
    }
}
