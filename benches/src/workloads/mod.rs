//! The rows in which playervault runs beside other stores.

mod lookup;
mod play;
mod population;
mod save;
mod schedule;

use anyhow::Result;
use fastrand::Rng;

use self::lookup::{Lookups, Target};
use self::play::{Means, Play};
use self::population::Population;
use self::save::Saves;
use crate::engines::{self, Field};
use crate::measure::{IN_FLIGHT, Summary, Workload, compete};
use crate::options::Options;
use crate::records::{JsonSave, Player, Save};

const SMALL: usize = 4 << 10;
const LARGE: usize = 64 << 10;

/// Every row saves each key often enough that full copies, checkpoints and flushes are timed too.
pub const ROWS: &[Row] = &[
    Row { rounds: 5, ..Row::new("save-4k", SMALL, 70, Kind::Save) },
    Row::new("save-64k", LARGE, 40, Kind::Save),
    Row { players: 128, ..Row::new("save-1m", 1 << 20, 16, Kind::Save) },
    Row { field: Field::WithBareSync, ..Row::new("save-single", SMALL, 4, Kind::SaveSingle) },
    Row::new("save-fresh", SMALL, 70, Kind::SaveFresh),
    Row::new("play-4k", SMALL, 70, Kind::Play { ours: 140 }),
    Row::new("play-64k", LARGE, 40, Kind::Play { ours: 140 }),
    Row::new("transform", SMALL, 70, Kind::Transform),
    Row { players: 1, ..Row::new("transform-hot", SMALL, 30_000, Kind::Transform) },
    Row { players: 2_000, ..Row::new("join", LARGE, 15, Kind::Lookup(Target::Join)) },
    Row::new("read", SMALL, 30, Kind::Lookup(Target::Current)),
    Row::new("read-old", SMALL, 70, Kind::Lookup(Target::Old)),
    Row {
        field: Field::Socket,
        ..Row::new("play-64k-socket", LARGE, 140, Kind::Play { ours: 140 })
    },
    Row {
        field: Field::Postgres,
        ..Row::new("play-64k-postgres", LARGE, 20, Kind::Play { ours: 140 })
    },
];

const READS: usize = 70_000;
/// `--quick` makes this many times fewer operations.
const QUICK_DIVISOR: usize = 14;

pub struct Row {
    pub name: &'static str,
    record_bytes: usize,
    players: usize,
    saves_per_key: usize,
    pub field: Field,
    rounds: usize,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    Save,
    SaveSingle,
    SaveFresh,
    /// Our full copies are far apart here, so our run has more saves of each key than peers could finish
    /// in good time.
    Play {
        ours: usize,
    },
    Transform,
    Lookup(Target),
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
    const fn new(
        name: &'static str,
        record_bytes: usize,
        saves_per_key: usize,
        kind: Kind,
    ) -> Self {
        Self {
            name,
            record_bytes,
            players: 1_000,
            saves_per_key,
            field: Field::Embedded,
            rounds: 3,
            kind,
        }
    }

    pub fn run(&self, options: &Options) -> Result<Outcome> {
        let mut rng = Rng::with_seed(options.seed);
        // Nothing can make a file's save anew.
        if let Some(folder) =
            options.saves.as_ref().filter(|_| !matches!(self.kind, Kind::SaveFresh))
        {
            let files = JsonSave::load_near(folder, self.record_bytes)?;
            let players = files.iter().cycle().take(self.players).cloned().collect();
            self.run_with(players, options, &mut rng)
        } else {
            let players = (0..self.players).map(|_| Save::random(self.record_bytes, &mut rng));
            self.run_with(players.collect::<Result<_>>()?, options, &mut rng)
        }
    }

    fn run_with<P: Player>(
        &self,
        players: Vec<P>,
        options: &Options,
        rng: &mut Rng,
    ) -> Result<Outcome> {
        let population = Population::new(players)?;
        let scaled =
            |count: usize| if options.quick { count.div_ceil(QUICK_DIVISOR) } else { count };
        let saves = scaled(self.saves_per_key);
        let engines = match self.kind {
            Kind::Save => {
                self.compete(&Saves::of_play(&population, saves, IN_FLIGHT, rng)?, options)
            }
            Kind::SaveSingle => self.compete(&Saves::of_play(&population, saves, 1, rng)?, options),
            Kind::SaveFresh => self.compete(&Saves::fresh(&population, saves, rng)?, options),
            Kind::Play { ours } => self.compete(
                &Play::new(&population, Means::Session, saves, scaled(ours), rng),
                options,
            ),
            Kind::Transform => {
                self.compete(&Play::new(&population, Means::Update, saves, saves, rng), options)
            }
            Kind::Lookup(target) => {
                let history = Saves::of_play(&population, saves, IN_FLIGHT, rng)?;
                self.compete(&Lookups::new(history, target, scaled(READS), rng), options)
            }
        }?;
        Ok(Outcome {
            workload: self.name,
            record_bytes: population.record_bytes,
            lz4_ratio: population.lz4_ratio(),
            engines,
        })
    }

    fn compete(&self, workload: &impl Workload, options: &Options) -> Result<Vec<Summary>> {
        let rounds =
            options.rounds.map_or(if options.quick { 1 } else { self.rounds }, usize::from);
        compete(self.name, &engines::entrants(workload, self.field, &options.engine)?, rounds)
    }
}
