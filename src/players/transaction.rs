//! Changes to one player's data that happen together or not at all.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Gift;
use super::receipts::Parcel;
use super::session::SessionState;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Address;
use crate::store::requests::run_callback;
use crate::value::merge::{Edited, merge_edit};
use crate::value::tree::Tree;
use crate::value::{Document, Path, PathTo};

/// A player's data inside [`Session::transact`](crate::Session::transact), a trade, a handler or a migration.
/// No save and no event sees a change until the whole callback has succeeded.
///
/// A call that fails changes nothing, and its error names the path.
pub struct Transaction<'a> {
    tree: &'a mut Tree,
    address: &'a Address,
    outbox: Option<Outbox<'a>>,
}

/// Where a transaction's gifts go, if it may send any.
pub(super) struct Outbox<'a> {
    pub(super) sender: &'a SessionState,
    pub(super) open_trades: usize,
    pub(super) gifts: &'a mut Vec<Parcel>,
}

impl<'a> Transaction<'a> {
    pub(super) fn new(
        tree: &'a mut Tree,
        address: &'a Address,
        outbox: Option<Outbox<'a>>,
    ) -> Self {
        Self { tree, address, outbox }
    }

    /// Runs `body`, and takes its changes back if it fails or panics.
    pub(super) fn run<R, E: From<Error>>(
        tree: &'a mut Tree,
        address: &'a Address,
        outbox: Option<Outbox<'_>>,
        what: &str,
        body: impl FnOnce(&mut Transaction<'_>) -> Result<R, E>,
    ) -> Result<R, E> {
        let savepoint = tree.savepoint();
        let outbox = outbox.map(|Outbox { sender, open_trades, gifts }| Outbox {
            sender,
            open_trades,
            gifts,
        });
        let outcome = run_callback(what, || body(&mut Transaction { tree, address, outbox }));
        let outcome = outcome.unwrap_or_else(|panic| Err(panic.about(address).into()));
        if outcome.is_err() {
            tree.roll_back(savepoint);
        }
        outcome
    }

    /// The value at `path`, or `None` if nothing is there.
    ///
    /// # Errors
    /// `WrongType` if it does not fit `T`.
    pub fn get<T: DeserializeOwned>(&mut self, path: impl PathTo<T>) -> Result<Option<T>> {
        let path = path.as_ref();
        self.step(|tree| tree.get(path)?.map(|value| value.decode_at(path)).transpose())
    }

    /// Puts `value` at `path`. Missing maps on the way are created, and an array's length is the
    /// index that appends.
    ///
    /// # Errors
    /// `InvalidInput` for a value that could not be saved exactly, or that passes a limit.
    pub fn set<T: Serialize>(&mut self, path: impl PathTo<T>, value: T) -> Result<()> {
        let path = path.as_ref();
        self.step(|tree| tree.set(path, &encode(tree, path, &value)?))
    }

    /// Replaces the value at `path` by what `change` makes of it, and returns that. Stored fields
    /// that `T` does not know are kept.
    ///
    /// # Errors
    /// `NotFound` if nothing is there, unless `T` is an `Option`.
    pub fn update<T: Serialize + DeserializeOwned>(
        &mut self,
        path: impl PathTo<T>,
        change: impl FnOnce(T) -> T,
    ) -> Result<T> {
        self.step(|tree| rewrite(tree, path.as_ref(), change))
    }

    /// Appends `value` to the array at `path`, which is created if it is missing.
    pub fn push<T: Serialize>(&mut self, path: impl PathTo<Vec<T>>, value: T) -> Result<()> {
        let path = path.as_ref();
        self.step(|tree| tree.push(path, &Document::encode_at(path, &value, tree.limits())?))
    }

    /// Removes a map entry or an array element, and returns whether it was there.
    pub fn remove(&mut self, path: impl AsRef<str>) -> Result<bool> {
        self.step(|tree| tree.remove(path.as_ref()))
    }

    /// Changes the whole record as your own struct. Stored fields that it does not know are kept.
    ///
    /// Only what differs is saved, but this decodes and encodes the whole record: on large ones,
    /// use paths for frequent changes.
    ///
    /// What `change` returns is only passed on. An `Err` takes nothing back unless the transaction returns it.
    pub fn edit<T: Serialize + DeserializeOwned, R>(
        &mut self,
        change: impl FnOnce(&mut T) -> R,
    ) -> Result<R> {
        let mut output = None;
        self.update("", |mut whole: T| {
            output = Some(change(&mut whole));
            whole
        })?;
        output.ok_or_else(|| Error::invalid("the edit did not run"))
    }

    /// Sends `gift` in the same commit as this transaction's changes: pay
    /// and mail. Returns the id that it gets. The transaction is then saved at once, as a trade is.
    ///
    /// # Errors
    /// `InvalidInput` in a handler or a migration, which may run again, past 1,000 gifts, and from a session
    /// that is no player's unless the gift says whom it is [`among`](Gift::among). Otherwise those of a
    /// [`trade`](crate::Players::trade).
    pub fn send_gift(&mut self, gift: Gift) -> Result<String> {
        const MAX_GIFTS: usize = 1000;
        let refused =
            || Error::invalid("a handler or a migration cannot send gifts, as it may run again");
        let Outbox { sender, open_trades, gifts } = self.outbox.as_mut().ok_or_else(refused)?;
        sender.check_can_trade(*open_trades)?;
        if gifts.len() >= MAX_GIFTS {
            return Err(Error::invalid(format_args!(
                "a transaction sends at most {MAX_GIFTS} gifts"
            )));
        }
        if !sender.player.is_user() && !gift.names_its_store() {
            let message =
                "it is no player's, so its gift must name the players' store with `among`";
            return Err(Error::invalid(message).about(self.address));
        }
        let (client, store) = (&sender.roster.client, &sender.roster.store);
        let parcel = gift.wrap(format!("gift-{}", client.host.random.id()), store);
        parcel.receipt.check(&client.limits)?;
        let id = parcel.receipt.id.clone();
        gifts.push(parcel);
        Ok(id)
    }

    /// One call, which is itself all or nothing, since the caller may ignore its error.
    fn step<R>(&mut self, step: impl FnOnce(&mut Tree) -> Result<R>) -> Result<R> {
        let savepoint = self.tree.savepoint();
        step(self.tree).map_err(|error| {
            self.tree.roll_back(savepoint);
            error.about(self.address)
        })
    }
}

fn is_root(path: &str) -> bool {
    matches!(path, "" | "/")
}

fn encode<T: Serialize>(tree: &Tree, path: &str, value: &T) -> Result<Document> {
    let value = Document::encode_at(path, value, tree.limits())?;
    if is_root(path) {
        check_is_a_record(&value)?;
    }
    Ok(value)
}

pub(super) fn check_is_a_record(whole: &Document) -> Result<()> {
    if !whole.is_map() {
        return Err(Error::invalid("a player's record must be a struct or a map"));
    }
    Ok(())
}

fn rewrite<T: Serialize + DeserializeOwned>(
    tree: &mut Tree,
    path: &str,
    change: impl FnOnce(T) -> T,
) -> Result<T> {
    let stored = tree.get(path)?;
    let old: T = match &stored {
        Some(stored) => stored.decode_at(path)?,
        None => Document::encode(&())?.decode().map_err(|_| {
            Error::new(
                ErrorKind::NotFound,
                format_args!("there is nothing at {:?}", Path::from(path).as_str()),
            )
        })?,
    };
    let Some(stored) = stored.filter(Document::has_parts) else {
        let new = change(old);
        return tree.set(path, &encode(tree, path, &new)?).map(|()| new);
    };
    let before = Document::encode(&old)?;
    let new = change(old);
    let after = encode(tree, path, &new)?;
    let edited = if is_root(path) { Edited::WholeRecord } else { Edited::Part };
    let merged = merge_edit(edited, &stored, &before, &after);
    if merged.as_msgpack() != after.as_msgpack() {
        // A kept field can clash with the struct, as an old name that it reads through an alias.
        merged.decode_at::<T>(path)?;
    }
    tree.morph(path, &stored, &merged).map(|()| new)
}
