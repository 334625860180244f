//! The purchases, gifts and refunds that a restore goes back across.

use std::collections::BTreeSet;

use crate::admin::Records;
use crate::backend::Fetch;
use crate::error::Result;
use crate::players::receipts::ledger::{self, Effect, Recorded};
use crate::players::{Player, Receipt};
use crate::record::{Address, At, GLOBAL_SCOPE, LedgerPosition};
use crate::store::Store;
use crate::store::requests::Storage;
use crate::store::restore::find;

/// The purchases, gifts and refunds that `key` has received since the version at `at`, oldest first.
pub fn later_deliveries(store: &Store, key: &str, at: At) -> Result<Vec<Receipt>> {
    Ok(delivered_since(store, key, at)?.into_iter().map(|entry| entry.receipt).collect())
}

pub(super) fn delivered_since(store: &Store, key: &str, at: At) -> Result<Vec<Recorded>> {
    let address = store.address(key)?;
    let request = Records::key(store, key)?.start(move |turn| async move {
        let then = find(&turn, &address, at).await.map_err(|error| error.about(&address))?;
        let (mut entries, now) = lacking(&turn, &address, &then.info.ledger).await?;
        entries.retain(|entry| now.contains(entry.number) && entry.effect != Effect::Void);
        Ok(entries)
    });
    request.wait()
}

/// Marks entries as dealt with, so that they never come: the `cancelled` ones, and unless the restore
/// `redelivers`, the purchases and gifts that have come before. A refund goes the way of its purchase.
pub(super) async fn withhold(
    storage: &Storage,
    address: &Address,
    position: &mut LedgerPosition,
    cancelled: &[u64],
    redelivers: bool,
) -> Result<()> {
    let (entries, now) = lacking(storage, address, position).await?;
    let mut withheld = BTreeSet::new();
    for Recorded { number, effect, .. } in entries {
        let is_withheld = match effect {
            Effect::Revoke(purchase) => withheld.contains(&purchase),
            _ => cancelled.contains(&number) || (!redelivers && now.contains(number)),
        };
        withheld.extend(is_withheld.then_some(number));
    }
    withheld.into_iter().for_each(|number| position.insert(number));
    Ok(())
}

/// The entries that `position` lacks, and the position of the key's last save.
async fn lacking(
    storage: &Storage,
    address: &Address,
    position: &LedgerPosition,
) -> Result<(Vec<Recorded>, LedgerPosition)> {
    let Some(player) = Player::with_key(address.key()).filter(|_| address.scope() == GLOBAL_SCOPE)
    else {
        return Ok(Default::default());
    };
    let now = storage.read(address, Fetch::InfoOnly).await?.latest.map(|latest| latest.info.ledger);
    Ok((
        ledger::undelivered(storage, address.store(), &player, position).await?,
        now.unwrap_or_default(),
    ))
}
