//! Looks into the ledger: by id, by player and by date.

use std::sync::Arc;

use super::Purchase;
use super::entries::{dated_address, dated_prefix, player_key, user_key};
use super::ledger::{self, Recorded};
use crate::backend::Scan;
use crate::error::Result;
use crate::host::Time;
use crate::players::{Player, Players};
use crate::record::Reserved;
use crate::store::requests::{Class, Client, Keys, Storage};
use crate::store::{Page, Paging, Pending};

impl Players {
    /// Looks a purchase or a gift up by its id, among this store's players.
    pub fn purchase(&self, id: &str) -> Pending<Option<Purchase>> {
        let (roster, id) = (self.roster.clone(), id.to_owned());
        self.roster.client.request(Keys::new(), Class::Normal, |turn| async move {
            match ledger::find(&turn, &id).await?.filter(|entry| entry.store == roster.store) {
                Some(entry) => describe(&turn, entry).await.map(Some),
                None => Ok(None),
            }
        })
    }

    /// A player's purchases, gifts and refunds, oldest first. Without a slot, those of the main record
    /// are followed by those of each character.
    pub fn purchases(&self, player: impl Into<Player>, paging: Paging) -> Pending<Page<Purchase>> {
        let (player, store) = (player.into(), &self.roster.store);
        let key = if player.slot().is_some() {
            player_key(store, &player)
        } else {
            user_key(store, player.id())
        };
        let scan = player
            .address_in(&self.store)
            .and_then(|_| paging.scan(Reserved::Ledger.address(&key).as_str()));
        list(&self.roster.client, scan, paging)
    }

    /// The purchases, gifts and refunds of all this store's players from `time` on, oldest first.
    pub fn purchases_since(
        &self,
        time: impl Into<Time>,
        paging: Paging,
    ) -> Pending<Page<Purchase>> {
        let store = &self.roster.store;
        let start = dated_address(store, time.into(), "").as_str().to_owned();
        let scan = paging
            .scan(dated_prefix(store).as_str())
            .map(|scan| Scan { after: scan.after.max(Some(start)), ..scan });
        list(&self.roster.client, scan, paging)
    }
}

/// `scan` is over entries that each name a receipt.
fn list(client: &Arc<Client>, scan: Result<Scan>, paging: Paging) -> Pending<Page<Purchase>> {
    client.request(Keys::new(), Class::Normal, |turn| async move {
        let (storage, scan) = (&*turn, scan?);
        let named = storage.query(|backend| backend.scan_entries(&scan)).await?;
        let reads = named.into_iter().map(|(place, entry)| async move {
            Ok((place, describe(storage, ledger::follow(storage, &entry).await?).await?))
        });
        let page =
            paging.page(ledger::in_order(reads).await?, |(place, _)| place.as_str().to_owned());
        Ok(page.map(|(_, purchase)| purchase))
    })
}

async fn describe(storage: &Storage, entry: Recorded) -> Result<Purchase> {
    let position = ledger::saved_position(storage, &entry.address()).await?;
    let (granted, withheld) = (position.contains(entry.number), position.is_withheld(entry.number));
    let refunded = entry.is_refunded(storage).await?;
    Ok(Purchase { receipt: entry.receipt, recorded: entry.time, granted, refunded, withheld })
}
