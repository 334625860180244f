//! Refunds and chargebacks. Each is an entry of its own in the player's ledger, after its purchase.

use super::entries::{Stored, UNKNOWN_PRODUCT, damaged, put};
use super::ledger::{self, Effect, Found};
use super::{Appends, Receipt, ReceiptKind, alert};
use crate::error::{Error, ErrorKind, Result};
use crate::players::{Player, Players};
use crate::record::{AdminNote, Reserved, Revision};
use crate::store::Pending;
use crate::store::requests::{Class, Conflicts, Storage};

/// A refund that is in the ledger, from this call or an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refunded {
    /// The goods are taken back, or never given if they are still pending.
    AfterTheReceipt,
    /// No receipt with that id had come. If one does, it gives nothing.
    BeforeTheReceipt,
}

impl Players {
    /// Revokes the purchase or gift with this id, once, however often it is called. The product's
    /// [`refund`](crate::PlayersBuilder::refund) handler runs at once if the player is on any server, and
    /// else at their next load. A whole restore does not bring the goods back, but one of their path does.
    ///
    /// # Errors
    /// `InvalidInput` if the id belongs to another store's player, and `NotFound` if its player was erased.
    pub fn refund(&self, id: &str) -> Pending<Refunded> {
        let (roster, id, admin) = (self.roster.clone(), id.to_owned(), self.store.note().cloned());
        if let Err(error) = roster.client.limits.check_name("the receipt id", &id) {
            return Pending::failed(error);
        }
        let keys = [Reserved::Receipts.address(&id)].into();
        self.roster.client.request(keys, Class::Normal, |turn| async move {
            let named = |error: Error| error.about(format_args!("the refund of {id:?}"));
            let Some(player) = record(&turn, &roster.store, &id, admin).await.map_err(named)?
            else {
                return Ok(Refunded::BeforeTheReceipt);
            };
            alert(&roster.client, &roster.store, &player);
            Ok(Refunded::AfterTheReceipt)
        })
    }
}

/// Returns whose ledger it is in, or `None` if it came before its receipt.
async fn record(
    storage: &Storage,
    store: &str,
    id: &str,
    admin: Option<AdminNote>,
) -> Result<Option<Player>> {
    let mut conflicts = Conflicts::default();
    loop {
        let (writes, player) = match ledger::look_up(storage, id).await? {
            Found::Refunded(_) => return Ok(None),
            Found::Erased => return Err(Error::new(ErrorKind::NotFound, "its player was erased")),
            Found::Nothing => {
                let mark = Stored::early_refund();
                (vec![put(Reserved::Receipts.address(id), Revision::ABSENT, &mark)?], None)
            }
            Found::Entry(purchase, _) if purchase.effect == Effect::Void => return Ok(None),
            Found::Entry(purchase, _) if purchase.receipt.product == UNKNOWN_PRODUCT => {
                return Err(damaged(
                    "a salvage has lost what was bought; have the receipt sent again first",
                ));
            }
            Found::Entry(purchase, _) if purchase.store != store => {
                return Err(Error::invalid(format_args!(
                    "the id belongs to {}",
                    purchase.address()
                )));
            }
            Found::Entry(purchase, _) => {
                let refund =
                    Receipt { kind: ReceiptKind::Refund, admin: admin.clone(), ..purchase.receipt };
                let (key, effect) = (refund.ledger_key(), Effect::Revoke(purchase.number));
                let writes = match ledger::look_up(storage, &key).await? {
                    // A salvage has left only its place.
                    Found::Entry(lost, revision) if lost.receipt.product == UNKNOWN_PRODUCT => {
                        lost.check_has_a_place()?;
                        vec![put(
                            Reserved::Receipts.address(&key),
                            revision,
                            &Stored::of(&refund, &lost.place(), effect),
                        )?]
                    }
                    Found::Nothing => {
                        let mut appends = Appends::default();
                        appends.add(storage, store, &refund, effect, Revision::ABSENT).await?;
                        appends.beside(Vec::new(), &storage.client)?
                    }
                    _ => return Ok(Some(refund.player)),
                };
                (writes, Some(refund.player))
            }
        };
        if storage.commit(writes).await?.is_some() {
            return Ok(player);
        }
        conflicts.count()?;
    }
}
