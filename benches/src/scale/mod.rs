//! The rows in which playervault is measured against its own targets, as sizes grow.

mod crowd;
mod features;
mod paths;
mod steady;
mod stored;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use playervault::{Draft, Players, Session, Vault};

pub use self::stored::fill_until_killed;
use crate::engines::{Embedded, Field, InPostgres, OURS, OverSocket, key};
use crate::measure::{IN_FLIGHT, drive, in_scratch_folder};
use crate::options::Options;
use crate::records::Save;

const STORE: &str = "PlayerData";
const DEADLINE: Duration = Duration::from_secs(120);

pub const ROWS: &[Row] = &[
    Row::new("paths", paths::measure),
    Row::new("tick", crowd::tick),
    Row::new("crowd", crowd::durability),
    Row::new("steady", steady::measure),
    Row::new("stored", stored::measure),
    Row::new("features", features::measure::<Embedded>),
    Row { field: Field::Socket, ..Row::new("features-socket", features::measure::<OverSocket>) },
    Row {
        field: Field::Postgres,
        ..Row::new("features-postgres", features::measure::<InPostgres>)
    },
];

pub struct Row {
    pub name: &'static str,
    pub field: Field,
    measure: fn(&mut Run) -> Result<()>,
}

pub struct Figure {
    pub engine: &'static str,
    pub metric: String,
    pub value: f64,
}

struct Run<'a> {
    folder: &'a Path,
    rng: Rng,
    is_quick: bool,
    figures: Vec<Figure>,
}

impl Row {
    const fn new(name: &'static str, measure: fn(&mut Run) -> Result<()>) -> Self {
        Self { name, field: Field::Embedded, measure }
    }

    pub fn run(&self, options: &Options) -> Result<Vec<Figure>> {
        in_scratch_folder(|folder| {
            let mut run = Run {
                folder,
                rng: Rng::with_seed(options.seed),
                is_quick: options.quick,
                figures: Vec::new(),
            };
            (self.measure)(&mut run).map(|()| run.figures)
        })
    }
}

impl Run<'_> {
    fn scaled(&self, count: usize) -> usize {
        if self.is_quick { count.div_ceil(10) } else { count }
    }

    fn note(&mut self, metric: impl ToString, value: f64) {
        self.note_for(OURS, metric, value);
    }

    fn note_for(&mut self, engine: &'static str, metric: impl ToString, value: f64) {
        self.figures.push(Figure { engine, metric: metric.to_string(), value });
    }

    /// Stores `count` players of `bytes` each, and returns the size of them all.
    fn fill(&mut self, vault: &Vault, count: usize, bytes: usize) -> Result<usize> {
        let (store, mut total) = (vault.store(STORE)?, 0);
        drive(IN_FLIGHT, 0..count, |player| {
            let value = playervault::Document::encode(&Save::random(bytes, &mut self.rng)?)?;
            total += value.as_msgpack().len();
            Ok(store.write(&key(player), Draft::new(value)))
        })?;
        Ok(total)
    }
}

fn join_all(vault: &Vault, count: usize) -> Result<(Players, Vec<Session>)> {
    let players = Players::builder(vault, STORE).build()?;
    let sessions: Vec<_> = (0..count).map(|id| players.join(id)).collect();
    sessions.iter().try_for_each(|session| session.loaded().wait())?;
    Ok((players, sessions))
}

/// `share` is from 0 to 1.
fn quantile(mut values: Vec<f64>, share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(((values.len().max(1) - 1) as f64 * share) as usize).copied().unwrap_or(f64::NAN)
}
