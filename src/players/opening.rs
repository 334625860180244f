//! Makes a stored record fit to play with: migrated, filled in with defaults, and validated.

use serde::de::DeserializeOwned;

use super::roster::Roster;
use super::{Player, Players, Transaction};
use crate::backend::{Fetch, Version};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, VersionInfo};
use crate::store::Pending;
use crate::store::requests::{Class, run_callback};
use crate::value::Document;
use crate::value::tree::Tree;

pub(super) struct Opened {
    pub(super) tree: Tree,
    /// Of the newest version, which may be a tombstone. The default if there is none.
    pub(super) info: VersionInfo,
    pub(super) origin: Origin,
}

/// How a session's first data relates to what is stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Stored,
    /// It has gained default fields.
    Filled,
    Migrated,
    New,
}

impl Players {
    /// A player's last save as a session would load it: migrated, and with default fields filled in.
    /// `None` if there is none. It takes no lock and writes nothing, so it lacks pending purchases
    /// and gifts. Do not write it back with `set`, which keeps the old schema number: join instead.
    ///
    /// # Errors
    /// Those of a load, and `WrongType` if the record does not fit `T`.
    pub fn peek<T: DeserializeOwned + Send + 'static>(
        &self,
        player: impl Into<Player>,
    ) -> Pending<Option<T>> {
        let (roster, address) = match player.into().address_in(&self.store) {
            Ok(address) => (self.roster.clone(), address),
            Err(error) => return Pending::failed(error),
        };
        self.roster.client.request([address.clone()].into(), Class::Normal, |turn| async move {
            let peek = async {
                let latest = turn.read(&address, Fetch::WithValue).await?.latest;
                let decode = move || {
                    let Opened { tree, origin, .. } = roster.open(&address, latest)?;
                    (origin != Origin::New).then(|| tree.document().decode()).transpose()
                };
                turn.client.executor.callback("reading the record", decode).await?
            };
            peek.await.map_err(|error| turn.name_keys(error))
        })
    }
}

impl Roster {
    /// The schema number of all that this server saves.
    pub(super) fn schema(&self) -> u32 {
        self.rules.migrations.keys().next_back().copied().unwrap_or(0)
    }

    pub(super) fn validate(&self, value: &Document) -> Result<()> {
        self.rules
            .validator
            .iter()
            .try_for_each(|check| run_callback("the validator", || check(value))?)
    }

    /// It runs the game's callbacks.
    pub(super) fn open(&self, address: &Address, latest: Option<Version>) -> Result<Opened> {
        let (rules, limits) = (&self.rules, self.client.limits);
        let (info, value) = latest.map(|latest| (latest.info, latest.value)).unwrap_or_default();
        let Some(mut value) = value else {
            return Ok(Opened {
                tree: Tree::new(rules.defaults.value(), limits),
                info,
                origin: Origin::New,
            });
        };
        if info.schema > self.schema() {
            let message = format_args!(
                "the record has schema number {}, which is newer than this server's {}",
                info.schema,
                self.schema()
            );
            return Err(Error::new(ErrorKind::Incompatible, message));
        }
        let is_migrated = info.schema < self.schema();
        if is_migrated {
            let mut tree = Tree::new(&value, limits);
            for (number, step) in rules.migrations.range(info.schema + 1..) {
                Transaction::run(&mut tree, address, None, "the migration", step)
                    .map_err(|error| error.about(format_args!("migration {number}")))?;
            }
            value = tree.document();
        }
        let mut tree = rules.defaults.fill(&value, limits)?;
        let origin = match tree.commit().len() {
            _ if is_migrated => Origin::Migrated,
            0 => Origin::Stored,
            _ => Origin::Filled,
        };
        if rules.validator.is_some() {
            self.validate(&tree.document())?;
        }
        Ok(Opened { tree, info, origin })
    }
}
