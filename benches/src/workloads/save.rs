//! `save-*`: durable saves of records that are already encoded.

use anyhow::{Result, ensure};
use bytes::Bytes;
use fastrand::Rng;

use super::population::{HISTORY_CHECK_STRIDE, Population};
use super::schedule;
use crate::engines::{Engine, Shape, Version};
use crate::measure::{IN_FLIGHT, Timing, Trial, Workload, drive};
use crate::records::{Player, Save};

/// Holds every version in memory, shared by all engines. Pausing the clock to encode more would
/// give an engine's background work time for free.
pub struct Saves<'a, P> {
    pub population: &'a Population<P>,
    in_flight: usize,
    /// Who saves what, in order.
    script: Vec<(usize, Bytes)>,
    /// Each player's versions, from the first.
    histories: Vec<Vec<Bytes>>,
}

impl<'a, P: Player> Saves<'a, P> {
    pub fn of_play(
        population: &'a Population<P>,
        saves_per_key: usize,
        in_flight: usize,
        rng: &mut Rng,
    ) -> Result<Self> {
        let mut players = population.players.clone();
        Self::new(population, saves_per_key, in_flight, rng, |player, rng| {
            players[player].advance(rng);
            players[player].encode(population.encoded[player].len())
        })
    }

    /// Each version is another player's save, which has only the field names in common with the one before.
    pub fn fresh(
        population: &'a Population<P>,
        saves_per_key: usize,
        rng: &mut Rng,
    ) -> Result<Self> {
        let bytes = population.record_bytes;
        Self::new(population, saves_per_key, IN_FLIGHT, rng, |_, rng| {
            Save::random(bytes, rng)?.encode(bytes)
        })
    }

    fn new(
        population: &'a Population<P>,
        saves_per_key: usize,
        in_flight: usize,
        rng: &mut Rng,
        mut next: impl FnMut(usize, &mut Rng) -> Result<Bytes>,
    ) -> Result<Self> {
        let mut histories: Vec<_> =
            population.encoded.iter().map(|first| vec![first.clone()]).collect();
        let mut script = Vec::new();
        for player in schedule::turns(histories.len(), saves_per_key, rng) {
            let record = next(player, rng)?;
            histories[player].push(record.clone());
            script.push((player, record));
        }
        Ok(Self { population, in_flight, script, histories })
    }

    pub fn versions_of(&self, player: usize) -> u64 {
        self.histories[player].len() as u64
    }

    /// What makes all the saves, from inputs that are prepared here.
    pub fn player<E: Engine>(&self) -> Result<impl Fn(&E) -> Result<Timing> + use<'a, E, P>> {
        let (keys, in_flight) = (&self.population.keys, self.in_flight);
        let inputs = self
            .script
            .iter()
            .map(|(player, record)| Ok((&keys[*player], E::input(record.clone())?)));
        let inputs: Vec<_> = inputs.collect::<Result<_>>()?;
        Ok(move |engine: &E| {
            drive(in_flight, inputs.iter(), |(key, input)| Ok(engine.save(key, input.clone())))
        })
    }

    pub fn check(&self, engine: &impl Engine) -> Result<()> {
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
        let (play, shape) =
            (self.player::<E>()?, Shape { in_flight: self.in_flight, ..self.population.shape() });
        Ok(Box::new(move |folder| {
            self.population.run(folder, shape, Ok, &play, |engine| self.check(engine))
        }))
    }
}
