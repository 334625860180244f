//! The players that a run starts with, and the steps that surround every timed part.

use std::path::Path;

use anyhow::{Context, Result};
use bytes::Bytes;

use crate::engines::{Access, Engine, Shape, Version, key};
use crate::measure::{IN_FLIGHT, PeakMemory, Sample, Timing, drive};
use crate::records::Player;

/// Old versions are checked for one player in this many, and the latest for all.
pub const HISTORY_CHECK_STRIDE: usize = 10;

pub struct Population<P> {
    pub players: Vec<P>,
    pub keys: Vec<String>,
    /// Version 1 of each player.
    pub encoded: Vec<Bytes>,
    /// The mean size of an encoded record.
    pub record_bytes: usize,
}

impl<P: Player> Population<P> {
    pub fn new(players: Vec<P>) -> Result<Self> {
        let encoded: Vec<_> =
            players.iter().map(|player| player.encode(0)).collect::<Result<_>>()?;
        Ok(Self {
            keys: (0..players.len()).map(key).collect(),
            record_bytes: encoded.iter().map(Bytes::len).sum::<usize>() / players.len(),
            players,
            encoded,
        })
    }

    pub fn lz4_ratio(&self) -> f64 {
        let ratio =
            |record: &Bytes| lz4_flex::block::compress(record).len() as f64 / record.len() as f64;
        self.encoded.iter().map(ratio).sum::<f64>() / self.encoded.len() as f64
    }

    pub fn shape(&self) -> Shape {
        Shape { record_bytes: self.record_bytes, in_flight: IN_FLIGHT, access: Access::Writes }
    }

    /// Stores every player in a new engine, calls `prepare` and `timed`, closes, and calls `check` after reopening.
    pub fn run<E: Engine>(
        &self,
        folder: &Path,
        shape: Shape,
        prepare: impl FnOnce(E) -> Result<E>,
        timed: impl FnOnce(&E) -> Result<Timing>,
        check: impl FnOnce(&E) -> Result<()>,
    ) -> Result<Sample> {
        let memory = PeakMemory::start();
        let engine = E::open(folder, shape)?;
        drive(IN_FLIGHT, self.keys.iter().zip(&self.encoded), |(key, record)| {
            Ok(engine.save(key, E::input(record.clone())?))
        })?;
        let engine = prepare(engine)?;
        let timing = timed(&engine)?;
        let peak_memory_bytes = memory.bytes();
        engine.close()?;
        let disk_bytes = E::stored_bytes(folder)?;

        // Reopened, so that the check reads the files and not a cache.
        let engine = E::open(folder, shape)?;
        if E::CAN_READ {
            check(&engine).context("the stored results are wrong")?;
        }
        engine.close()?;
        E::discard(folder)?;
        Ok(Sample { timing, disk_bytes, peak_memory_bytes })
    }

    /// Reads a version that must exist.
    pub fn read(&self, engine: &impl Engine, player: usize, version: Version) -> Result<Bytes> {
        let key = &self.keys[player];
        engine.read(key, version)?.with_context(|| format!("{key} is missing at {version:?}"))
    }
}
