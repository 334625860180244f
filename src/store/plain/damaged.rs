//! Replaces a score that cannot be read, and so does not say where its row is.

use bytes::Bytes;

use super::entries::within_scope;
use super::ordered::{decode, encode};
use super::ranking::{Ranking, ScoreOrder};

use crate::backend::Write;
use crate::error::{ErrorKind, Result};
use crate::record::{Address, Revision};
use crate::store::requests::{Storage, Walk};

pub(super) enum Replacement {
    /// With the score that the key was listed with.
    Made(Option<i64>),
    /// The score can be read, as another server came first.
    NotNeeded,
}

/// It looks through the whole ranking.
pub(super) async fn replace(
    storage: &Storage,
    address: &Address,
    new: Option<i64>,
) -> Result<Replacement> {
    let (ranking, key) = (Ranking::beside(address), within_scope(address));
    let mut walk = Walk::through(ranking.rows(ScoreOrder::HighestFirst, ..));
    let mut scores = Vec::new();
    while let Some(rows) = walk.next(storage).await? {
        let rows = rows.iter().filter_map(|row| Ranking::row(row).ok());
        scores.extend(rows.filter(|row| row.key == key).map(|row| row.score));
    }

    let mut writes = vec![Write::lasting(address.clone(), new.map(encode))];
    for &score in &scores {
        // The score's revision is unknown, but every write to it changes its row too.
        let row = ranking.address(score, &key);
        let revision = unless_damaged(storage.read_entry(&row).await)?
            .map(|entry| entry.map_or(Revision::ABSENT, |entry| entry.revision));
        writes
            .push(Write { revision, ..Write::lasting(row, (new == Some(score)).then(Bytes::new)) });
    }
    let added = new.filter(|new| !scores.contains(new));
    writes.extend(added.map(|new| Write::lasting(ranking.address(new, &key), Some(Bytes::new()))));

    // If it is damaged still, nobody has written it since its rows were read.
    let stored = storage.read_entry(address).await;
    let score = stored.and_then(|entry| entry.map(|entry| decode(entry.value)).transpose());
    if unless_damaged(score)?.is_some() || storage.commit(writes).await?.is_none() {
        return Ok(Replacement::NotNeeded);
    }
    Ok(Replacement::Made(scores.first().copied()))
}

pub(super) fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Corrupt => Ok(None),
        outcome => outcome.map(Some),
    }
}
