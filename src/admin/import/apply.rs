//! What an import does to one key, in that key's turn.

use super::{Existing, Tally};
use crate::backend::{Fetch, NewVersion};
use crate::error::Result;
use crate::players::receipts::ledger;
use crate::record::Address;
use crate::store::locks::Access;
use crate::store::requests::{Conflicts, Storage};

/// Writes `version`. Without one, it only finds out what writing would come to.
pub(super) async fn apply(
    storage: &Storage,
    address: &Address,
    existing: Existing,
    delivered: &[String],
    mut version: Option<NewVersion>,
) -> Result<Tally> {
    let mut conflicts = Conflicts::default();
    loop {
        let state = storage.read(address, Fetch::InfoOnly).await?;
        let has_value = state.latest.is_some_and(|latest| latest.info.size.is_some());
        let mut tally = match (has_value, existing) {
            (true, Existing::Skip) => return Ok(Tally { skipped: 1, ..Tally::default() }),
            (true, Existing::Overwrite) => Tally { replaced: 1, ..Tally::default() },
            (false, _) => Tally { created: 1, ..Tally::default() },
        };
        // Only now, as a session is no obstacle to leaving its key alone.
        if state.lock.is_some() {
            Access::Plain.read(storage, address, Fetch::InfoOnly).await?;
        }

        let mut position = None;
        if !delivered.is_empty() {
            let position = position.insert(ledger::saved_position(storage, address).await?);
            for id in delivered {
                match ledger::find(storage, id).await? {
                    Some(entry) if entry.address() == *address => position.insert(entry.number),
                    _ => tally.unmatched_receipts += 1,
                }
            }
        }

        let Some(version) = &mut version else { return Ok(tally) };
        version.annotations.ledger = position;
        let write = Access::Plain.write(address, Some(state.revision), Some(version.clone()));
        if storage.commit(vec![write]).await?.is_some() {
            return Ok(tally);
        }
        conflicts.count()?;
    }
}
