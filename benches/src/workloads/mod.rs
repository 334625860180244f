//! The rows of the benchmark.

mod play;
mod population;
mod save;
mod schedule;

use anyhow::Result;
use fastrand::Rng;

use self::play::Play;
use self::population::{PLAYERS, Population};
use self::save::Saves;
use crate::engines::{self, Field};
use crate::measure::{Summary, compete};
use crate::options::Options;
use crate::records::{JsonSave, Player, Save};

/// Every row saves each key often enough that full copies, checkpoints and flushes are timed too.
pub const ROWS: &[Row] = &[
    Row {
        name: "save-4k",
        record_bytes: 4 << 10,
        field: Field::Embedded,
        rounds: 7,
        kind: Kind::Save { saves_per_key: 70 },
    },
    Row {
        name: "save-64k",
        record_bytes: 64 << 10,
        field: Field::Embedded,
        rounds: 3,
        kind: Kind::Save { saves_per_key: 40 },
    },
    Row {
        name: "play-64k",
        record_bytes: 64 << 10,
        field: Field::Embedded,
        rounds: 3,
        kind: Kind::Play { saves_per_key: 40, our_saves_per_key: 140 },
    },
    Row {
        name: "play-64k-socket",
        record_bytes: 64 << 10,
        field: Field::Socket,
        rounds: 3,
        kind: Kind::Play { saves_per_key: 140, our_saves_per_key: 140 },
    },
    Row {
        name: "play-64k-postgres",
        record_bytes: 64 << 10,
        field: Field::Postgres,
        rounds: 3,
        kind: Kind::Play { saves_per_key: 20, our_saves_per_key: 140 },
    },
];

/// `--quick` makes this many times fewer saves.
const QUICK_DIVISOR: usize = 14;

pub struct Row {
    pub name: &'static str,
    record_bytes: usize,
    pub field: Field,
    /// The default, chosen to keep the whole benchmark to a few minutes.
    rounds: usize,
    kind: Kind,
}

enum Kind {
    Save {
        saves_per_key: usize,
    },
    /// Our full copies are far apart here, so our run is longer than peers could finish in good time.
    Play {
        saves_per_key: usize,
        our_saves_per_key: usize,
    },
}

/// What a row measured.
pub struct Outcome {
    pub workload: &'static str,
    /// The mean size of an encoded record.
    pub record_bytes: usize,
    /// The share of a record that is left after lz4.
    pub lz4_ratio: f64,
    pub engines: Vec<Summary>,
}

impl Row {
    pub fn run(&self, options: &Options) -> Result<Outcome> {
        let mut rng = Rng::with_seed(options.seed);
        if let Some(folder) = &options.saves {
            let files = JsonSave::load_near(folder, self.record_bytes)?;
            let players = files.iter().cycle().take(PLAYERS).cloned().collect();
            self.run_with(players, options, &mut rng)
        } else {
            let players = (0..PLAYERS)
                .map(|_| Save::random(self.record_bytes, &mut rng))
                .collect::<Result<_>>()?;
            self.run_with(players, options, &mut rng)
        }
    }

    fn run_with<P: Player>(
        &self,
        players: Vec<P>,
        options: &Options,
        rng: &mut Rng,
    ) -> Result<Outcome> {
        let population = Population::new(players)?;
        let (rounds, divisor) = if options.quick { (1, QUICK_DIVISOR) } else { (self.rounds, 1) };
        let rounds = options.rounds.map_or(rounds, usize::from);
        let only = options.engine.as_deref();
        let engines = match self.kind {
            Kind::Save { saves_per_key } => {
                let workload = Saves::new(&population, saves_per_key.div_ceil(divisor), rng)?;
                compete(self.name, &engines::entrants(&workload, self.field, only)?, rounds)?
            }
            Kind::Play { saves_per_key, our_saves_per_key } => {
                let workload = Play::new(
                    &population,
                    saves_per_key.div_ceil(divisor),
                    our_saves_per_key.div_ceil(divisor),
                    rng,
                );
                compete(self.name, &engines::entrants(&workload, self.field, only)?, rounds)?
            }
        };
        Ok(Outcome {
            workload: self.name,
            record_bytes: population.record_bytes,
            lz4_ratio: population.lz4_ratio(),
            engines,
        })
    }
}
