//! What an import does to one key, in that key's turn.

use super::record::Goods;
use super::{Existing, Tally};
use crate::backend::{Fetch, HistoryRange, NewVersion};
use crate::error::Result;
use crate::players::receipts::ledger;
use crate::record::{Address, At, LedgerPosition};
use crate::store::locks::Access;
use crate::store::requests::{Conflicts, Storage};

/// Writes `version`. Without one, it only finds out what writing would come to.
pub(super) async fn apply(
    storage: &Storage,
    address: &Address,
    existing: Existing,
    Goods { base_version, delivered }: &Goods,
    mut version: Option<NewVersion>,
) -> Result<Tally> {
    let mut conflicts = Conflicts::default();
    loop {
        let mut state = storage.read(address, Fetch::InfoOnly).await?;
        let current = state.latest.take().map(|latest| latest.info).unwrap_or_default();
        let has_value = current.size.is_some();
        let mut tally = match (has_value, existing) {
            (true, Existing::Skip) => return Ok(Tally { skipped: 1, ..Tally::default() }),
            (true, Existing::Overwrite) => Tally { replaced: 1, ..Tally::default() },
            (false, _) => Tally { created: 1, ..Tally::default() },
        };
        // Only now, as a session is no obstacle to leaving its key alone.
        Access::Plain.check(storage, &state).await?;

        let mut position = current.ledger;
        if let Some(base) = base_version.filter(|base| *base < current.number) {
            tally.superseded = 1;
            position = position_at(storage, address, base).await?;
        }
        for id in delivered {
            match ledger::find(storage, id).await? {
                Some(entry) if entry.address() == *address => position.insert(entry.number),
                _ => tally.unmatched_receipts += 1,
            }
        }

        let Some(version) = &mut version else { return Ok(tally) };
        version.annotations.ledger = Some(position);
        let write =
            Access::Plain.write(address, Some(state.revision), Some(version.clone().into()));
        if storage.commit(vec![write]).await?.is_some() {
            return Ok(tally);
        }
        conflicts.count()?;
    }
}

async fn position_at(storage: &Storage, address: &Address, version: u64) -> Result<LedgerPosition> {
    if version == 0 {
        return Ok(LedgerPosition::default());
    }
    if let Some(base) =
        storage.query(|backend| backend.read_version(address, At::Version(version))).await?
    {
        return Ok(base.info.ledger);
    }
    // It was thinned, so it was an autosave, with the purchases of the version before it.
    let range = HistoryRange::newest_up_to(version);
    let nearest = storage.query(|backend| backend.history(address, &range)).await?.pop();
    Ok(nearest.map(|info| info.ledger).unwrap_or_default())
}
