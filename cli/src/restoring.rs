//! A restore of one key and its preview, for both the tool and the console.

use playervault::admin::{Effects, Partners, PathRestore, Rewind, later_deliveries};
use playervault::{At, Receipt, Result, Store};

use crate::changes::{self, Changed};
use crate::rewinding::RewindArgs;

/// What the operator has asked for.
#[derive(Clone, Copy)]
pub struct Choices<'a> {
    pub path: Option<&'a str>,
    /// The later deliveries that come again after a restore of a path.
    pub redeliver: &'a [String],
    /// Whether to go ahead across a trade, and leave the partners as they are.
    pub alone: bool,
    pub rewind: &'a RewindArgs,
}

pub struct Restoration<'a> {
    store: &'a Store,
    key: &'a str,
    version: u64,
    rewind: &'a RewindArgs,
    pub extent: Extent<'a>,
}

pub enum Extent<'a> {
    Whole(Rewind),
    Part(&'a str, PathRestore),
}

pub struct Preview {
    pub changes: Vec<Changed>,
    /// What was delivered after that version.
    pub later: Vec<Receipt>,
    /// A restore of a path has none.
    pub effects: Option<Effects>,
    /// `effects` in words.
    pub side_effects: Vec<String>,
}

impl<'a> Restoration<'a> {
    /// `version` is the one that `at` picks. A time matters besides, as partners go back to it.
    pub fn new(
        store: &'a Store,
        key: &'a str,
        at: At,
        version: u64,
        Choices { path, redeliver, alone, rewind }: Choices<'a>,
    ) -> Result<Self> {
        let extent = match path.filter(|path| !matches!(*path, "" | "/")) {
            Some(path) => {
                let restore = PathRestore::new(store, key, At::Version(version), path);
                let restore = redeliver.iter().fold(restore, PathRestore::redeliver);
                Extent::Part(path, if alone { restore.alone() } else { restore })
            }
            None => {
                let whole = rewind.configure(Rewind::restore(store, key, at)?);
                Extent::Whole(if alone { whole.partners(Partners::Leave) } else { whole })
            }
        };
        Ok(Self { store, key, version, rewind, extent })
    }

    /// `progress` is called for each key whose history is read.
    pub fn preview(&self, progress: impl FnMut()) -> Result<Preview> {
        let earlier = At::Version(self.version);
        let later = later_deliveries(self.store, self.key, earlier)?;
        let (effects, changes) = match &self.extent {
            Extent::Whole(rewind) => (
                Some(rewind.preview(progress)?),
                changes::between(self.store, self.key, At::Latest, earlier)?,
            ),
            Extent::Part(_, restore) => (None, changes::of(restore.preview()?)),
        };
        let side_effects = effects.iter().flat_map(|it| self.rewind.side_effects(it)).collect();
        Ok(Preview { changes, later, effects, side_effects })
    }
}
