//! The purchases, gifts and refunds that a restore goes back across.

use crate::admin::Records;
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
    let request = Records::of_key(store, key)?.start(move |turn| async move {
        let then = find(&turn, &address, at).await.map_err(|error| error.about(&address))?;
        let now = ledger::saved_position(&turn, &address).await?;
        let mut entries = lacking(&turn, &address, &then.info.ledger).await?;
        entries.retain(|entry| now.contains(entry.number) && entry.effect != Effect::Void);
        Ok(entries)
    });
    request.wait()
}

/// Keeps the goods of the `cancelled` entries from coming, and those of the purchases and gifts in `delivered`.
pub(super) async fn withhold(
    storage: &Storage,
    address: &Address,
    position: &mut LedgerPosition,
    cancelled: &[u64],
    delivered: Option<LedgerPosition>,
) -> Result<()> {
    if let Some(delivered) = delivered {
        let entries = lacking(storage, address, position).await?;
        let again = entries
            .iter()
            .filter(|entry| entry.effect == Effect::Grant && delivered.contains(entry.number));
        again.for_each(|entry| position.withhold(entry.number));
    }
    cancelled.iter().for_each(|number| position.withhold(*number));
    Ok(())
}

async fn lacking(
    storage: &Storage,
    address: &Address,
    position: &LedgerPosition,
) -> Result<Vec<Recorded>> {
    match Player::owner_of(address.key()).filter(|_| address.scope() == GLOBAL_SCOPE) {
        Some(player) => ledger::undelivered(storage, address.store(), &player, position).await,
        None => Ok(Vec::new()),
    }
}
