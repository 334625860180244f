//! Takes one part of a value back.

use super::deliveries::delivered_since;
use crate::admin::Records;
use crate::admin::edit::{Edit, Editor, Mode};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{At, Cause};
use crate::store::Store;
use crate::store::restore::{check_cuts_no_trade, graft};
use crate::value::{Patch, Path};

/// A restore of the part at one path. It is an [`edit`](crate::admin::edit), so a player who is online stays.
///
/// The purchases [since then](super::later_deliveries) do not come again, unless they are chosen.
#[derive(Clone, Debug)]
#[must_use]
pub struct PathRestore {
    store: Store,
    key: String,
    at: At,
    path: Path,
    is_alone: bool,
    redeliver: Vec<String>,
}

impl PathRestore {
    /// The part is removed if it was not there at `at`.
    pub fn new(store: &Store, key: &str, at: At, path: impl AsRef<str>) -> Self {
        let (store, key, path) = (store.clone(), key.into(), path.as_ref().into());
        Self { store, key, at, path, is_alone: false, redeliver: Vec::new() }
    }

    /// Goes ahead even if the key has traded since, which duplicates what it gave from that part.
    pub fn alone(self) -> Self {
        Self { is_alone: true, ..self }
    }

    /// Delivers this later purchase, gift or refund again.
    pub fn redeliver(mut self, id: impl Into<String>) -> Self {
        self.redeliver.push(id.into());
        self
    }

    /// What [`run`](Self::run) would change in the last save.
    ///
    /// # Errors
    /// `CutsATrade`, `InvalidInput` across schema numbers, and `NotFound` if either version has no value or
    /// neither has the path.
    pub fn preview(&self) -> Result<Patch> {
        Ok(self.edit(Mode::Preview)?.0)
    }

    /// Returns the version that has the part. It fails as [`preview`](Self::preview) does.
    pub fn run(&self) -> Result<u64> {
        Ok(self.edit(Mode::Write)?.1)
    }

    fn edit(&self, mode: Mode) -> Result<(Patch, u64)> {
        if self.path == Path::root() {
            return Err(Error::invalid("the path is empty; restore the whole value instead"));
        }
        let (records, address, at) =
            (Records::of_key(&self.store, &self.key)?, self.store.address(&self.key)?, self.at);
        let (later, earlier) = (self.chosen()?, records.version_of(&address, at).wait()?);
        let mut patch = Patch::default();
        let mut change = |edit: &mut Edit| {
            let latest = edit.info().0.clone();
            if !self.is_alone {
                let (key, latest, number) = (address.clone(), latest.clone(), earlier.info.number);
                records
                    .start(move |turn| async move {
                        check_cuts_no_trade(&turn, &key, &latest, number).await
                    })
                    .wait()?;
            }
            edit.redeliver(&later);
            edit.rewrite([&self.path], |current| {
                let grafted = graft(current, &latest, &earlier, self.path.as_str())?;
                patch = current.diff(&grafted);
                Ok(grafted)
            })
        };
        let version = Editor::new(&records, Cause::Restore, mode).one(&address, &mut change)?;
        Ok((patch, version))
    }

    /// The numbers in the ledger of what is to come again.
    fn chosen(&self) -> Result<Vec<u64>> {
        if self.redeliver.is_empty() {
            return Ok(Vec::new());
        }
        let mut later = delivered_since(&self.store, &self.key, self.at)?;
        later.retain(|entry| self.redeliver.contains(&entry.receipt.id));
        match self.redeliver.iter().find(|id| later.iter().all(|entry| entry.receipt.id != **id)) {
            Some(id) => Err(Error::new(
                ErrorKind::NotFound,
                format_args!("{id:?} was not delivered to this key after that version"),
            )),
            None => Ok(later.iter().map(|entry| entry.number).collect()),
        }
    }
}
