//! Makes ordered stores whole again after a salvage has lost some of their entries.

use bytes::Bytes;

use super::entries::{beside, within_scope};
use super::ordered::{decode, encode};
use super::ranking::Ranking;
use crate::backend::{STEP, Scan, Span, Write};
use crate::error::Result;
use crate::record::{Address, Reserved};
use crate::store::requests::{Storage, Walk};

/// Gives each row its score and each score its one row. Nobody else may be using the vault.
pub(crate) async fn mend_ordered_stores(storage: &Storage) -> Result<()> {
    for_each(storage, Reserved::Rankings, mend_row).await?;
    for_each(storage, Reserved::Ordered, mend_score).await
}

async fn mend_row(storage: &Storage, row: Address) -> Result<Option<Write>> {
    let listed = Ranking::row(&row)?;
    let address = beside(&row, Reserved::Ordered, &listed.key);
    Ok(match storage.read_entry(&address).await? {
        None => Some(Write::lasting(address, Some(encode(listed.score)))),
        Some(entry) => (decode(entry.value)? != listed.score).then(|| Write::lasting(row, None)),
    })
}

async fn mend_score(storage: &Storage, address: Address) -> Result<Option<Write>> {
    let Some(entry) = storage.read_entry(&address).await? else { return Ok(None) };
    let row = Ranking::beside(&address).address(decode(entry.value)?, &within_scope(&address));
    Ok(storage.read_entry(&row).await?.is_none().then(|| Write::lasting(row, Some(Bytes::new()))))
}

async fn for_each<'a, Mend: Future<Output = Result<Option<Write>>>>(
    storage: &'a Storage,
    store: Reserved,
    mend: impl Fn(&'a Storage, Address) -> Mend,
) -> Result<()> {
    let mut walk = Walk::through(Span::from(&Scan::of(store, STEP)));
    while let Some(found) = walk.next(storage).await? {
        for address in found {
            if let Some(write) = mend(storage, address).await? {
                storage.commit(vec![write]).await?;
            }
        }
    }
    Ok(())
}
