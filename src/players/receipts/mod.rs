//! Purchases: each is recorded in the ledger first, and then delivered exactly once.

mod entries;
pub(crate) mod ledger;
pub(crate) mod mend;
mod receipt;

pub use receipt::{Granted, NotProcessedYet, Purchase, Receipt};

use self::ledger::Recorded;
use super::roster::Roster;
use super::session::{Load, SessionState};
use super::{Player, Players};
use crate::error::{Error, ErrorKind, Result};
use crate::store::requests::{Class, Keys, Storage, Ticket};
use crate::store::{Page, Paging, Pending};

impl Players {
    /// Records `receipt`, runs its product's handler in the player's session, and saves. However
    /// often, and from wherever, one id is sent, its goods are given once.
    ///
    /// If the player is loading, this waits for the load, or until they leave.
    ///
    /// # Errors
    /// [`NotProcessedYet`] says why, and whether the receipt will be delivered without more ado.
    pub fn process_receipt(&self, receipt: Receipt) -> Pending<Granted, NotProcessedYet> {
        let roster = self.roster.clone();
        let queue = || {
            receipt.check(&roster.client.limits)?;
            receipt.player.address_in(&self.store)?;
            Ticket::take(
                &roster.client,
                [entries::end_address(&roster.store, &receipt.player)].into(),
                Class::Normal,
            )
        };
        let ticket = match queue() {
            Ok(ticket) => ticket,
            Err(error) => return Pending::failed(error),
        };
        self.roster.client.executor.spawn(async move {
            let named = |error: Error| error.about(format_args!("receipt {:?}", receipt.id));
            let turn = ticket.turn().await?;
            let entry = ledger::record(&turn, &roster.store, &receipt).await.map_err(named)?;
            drop(turn);

            let Err(reason) = deliver(&roster, &entry).await else { return Ok(Granted) };
            // An earlier session, or another server's, may have delivered it.
            match purchase(&Storage::new(roster.client.clone(), Class::Normal), entry).await {
                Ok(Purchase { granted: true, .. }) => Ok(Granted),
                _ => Err(NotProcessedYet { reason: named(reason), recorded: true }),
            }
        })
    }

    /// Looks a receipt up by its id, among this store's players.
    pub fn purchase(&self, id: &str) -> Pending<Option<Purchase>> {
        let (roster, id) = (self.roster.clone(), id.to_owned());
        self.roster.client.request(Keys::new(), Class::Normal, |turn| async move {
            match ledger::find(&turn, &id).await?.filter(|entry| entry.store == roster.store) {
                Some(entry) => purchase(&turn, entry).await.map(Some),
                None => Ok(None),
            }
        })
    }

    /// A player's purchases, oldest first. Without a slot, those of the main record are followed
    /// by those of each character.
    pub fn purchases(&self, player: impl Into<Player>, paging: Paging) -> Pending<Page<Purchase>> {
        let (roster, player) = (self.roster.clone(), player.into());
        if let Err(error) = player.address_in(&self.store) {
            return Pending::failed(error);
        }
        self.roster.client.request(Keys::new(), Class::Normal, |turn| async move {
            let mut purchases = Vec::new();
            for (place, entry) in ledger::list(&turn, &roster.store, &player, &paging).await? {
                purchases.push((place, purchase(&turn, entry).await?));
            }
            Ok(paging
                .page(purchases, |(place, _)| place.as_str().to_owned())
                .map(|(_, purchase)| purchase))
        })
    }
}

async fn purchase(storage: &Storage, entry: Recorded) -> Result<Purchase> {
    let granted = ledger::saved_position(storage, &entry.address()).await?.contains(entry.number);
    Ok(Purchase { receipt: entry.receipt, recorded: entry.time, granted })
}

/// Delivers through the player's session on this server.
///
/// A session that joins after the look-up here finds the entry when it loads.
async fn deliver(roster: &Roster, entry: &Recorded) -> Result<()> {
    let not_here = |why: &dyn std::fmt::Display| Error::new(ErrorKind::NotLoaded, why);
    let promise = |session: &SessionState| {
        let status = session.status();
        (!status.frozen, matches!(status.load, Load::Done), matches!(status.load, Load::Running))
    };
    let sessions = roster.sessions_of(&entry.receipt.player).into_iter();
    let session =
        sessions.max_by_key(|session| promise(session)).filter(|session| !session.status().frozen);
    let session = session
        .ok_or_else(|| not_here(&"the player is not on this server").about(entry.address()))?;
    session.until(SessionState::load_outcome).await.map_err(|error| not_here(&error))?;
    session.deliver(entry).await
}
