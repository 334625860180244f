//! `features*`: every feature that no other row times, at two sizes, in each deployment.
//!
//! Each figure is the time for one unit of the feature's job, so it should be alike at both sizes.

mod players;
mod stores;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use playervault::{Document, Vault};

use super::{DEADLINE, Run};
use crate::engines::Deployment;
use crate::records::Save;

/// How large a feature's input is.
#[derive(Clone, Copy)]
struct Size {
    name: &'static str,
    /// Players of 1 KB in a store, and scores on a leaderboard.
    keys: usize,
    /// Of one key.
    versions: usize,
    /// Of one player.
    receipts: usize,
    record_bytes: usize,
}

const SIZES: [Size; 2] = [
    Size { name: "small", keys: 10_000, versions: 200, receipts: 500, record_bytes: 100_000 },
    Size {
        name: "large",
        keys: 100_000,
        versions: 2_000,
        receipts: 5_000,
        record_bytes: 1_000_000,
    },
];

/// One vault, and the run that its figures go to.
struct Bench<'a, 'run> {
    run: &'a mut Run<'run>,
    engine: &'static str,
    vault: Vault,
    size: Size,
    /// A path that is free for a backup.
    spare: PathBuf,
}

pub fn measure<D: Deployment>(run: &mut Run) -> Result<()> {
    for size in SIZES {
        let [keys, versions, receipts] =
            [size.keys, size.versions, size.receipts].map(|count| run.scaled(count));
        let folder = run.folder.join(size.name);
        let (deployment, vault) = D::open(&folder)?;
        let (size, spare) =
            (Size { keys, versions, receipts, ..size }, folder.with_extension("bak"));
        let mut bench = Bench { run, engine: D::NAME, vault, size, spare };
        stores::measure(&mut bench)?;
        players::measure(&mut bench)?;
        bench.vault.shutdown(DEADLINE).wait()?;
        deployment.stop()?;
        D::discard(&folder)?;
    }
    Ok(())
}

impl Bench<'_, '_> {
    /// Notes the time of `work` for each of its `units`.
    fn time<T>(&mut self, what: &str, units: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        let outcome = work()?;
        let micros = start.elapsed().as_secs_f64() * 1e6 / units as f64;
        self.run.note_for(self.engine, format_args!("{what}_{}_us", self.size.name), micros);
        Ok(outcome)
    }

    fn save(&mut self, bytes: usize) -> Result<Document> {
        Ok(Document::encode(&Save::random(bytes, &mut self.run.rng)?)?)
    }
}
