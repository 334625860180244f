//! Live player data: sessions that keep a record in memory under its lock, and purchases.

mod autosave;
mod builder;
mod events;
mod opening;
mod player;
mod privacy;
pub(crate) mod receipts;
mod roster;
mod session;
mod transaction;

use std::sync::Arc;

pub use builder::PlayersBuilder;
pub use events::{Event, EventKind};
pub use player::Player;
pub use receipts::{Gift, Granted, NotProcessedYet, Purchase, Receipt, ReceiptKind, Refunded};
pub use session::{Feed, Session, SessionId, Trade, WhenLocked};
pub use transaction::Transaction;

use self::roster::Roster;
use crate::error::Result;
use crate::record::{AdminNote, UserId};
use crate::store::{Store, Vault};

/// The players of one data store. Clones are cheap and share their sessions and events.
///
/// ```
/// # let directory = tempfile::tempdir().unwrap();
/// use playervault::{Field, Players, Receipt, Vault};
///
/// #[derive(Default, serde::Serialize, serde::Deserialize)]
/// struct Save { coins: u64 }
/// const COINS: Field<u64> = Field::new("coins");
///
/// let vault = Vault::open(&directory)?;
/// let players = Players::builder(&vault, "PlayerData")
///     .defaults(Save::default())
///     .product("coins_100", |tx, _receipt| tx.update(COINS, |coins| coins + 100))
///     .build()?;
///
/// let ada = players.join(1234);
/// ada.loaded().wait()?;
/// ada.update(COINS, |coins| coins + 5)?;
/// players.process_receipt(Receipt::new("order-1", 1234, "coins_100")).wait()?;
/// assert_eq!(ada.get(COINS)?, Some(105));
/// ada.leave().wait()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Players {
    roster: Arc<Roster>,
    store: Store,
}

impl Players {
    /// Sets up the players who are kept in the data store called `store`.
    pub fn builder(vault: &Vault, store: &str) -> PlayersBuilder {
        PlayersBuilder::new(vault, store)
    }

    /// Starts a session and returns at once; the lock and the load follow in the background. The
    /// key is `User_<id>`. Each call makes a session of its own.
    ///
    /// If another session holds the player, on any server, it is asked to save and end first.
    /// [`PlayersBuilder::when_locked`] changes that.
    pub fn join(&self, player: impl Into<Player>) -> Session {
        self.join_with(player, self.roster.rules.when_locked)
    }

    /// As [`join`](Self::join), with a choice for this one.
    pub fn join_with(&self, player: impl Into<Player>, when_locked: WhenLocked) -> Session {
        let player = player.into();
        Session::start(&self.roster, player.address_in(&self.store), player, when_locked)
    }

    /// Starts a session on any key, such as a chest or a guild bank, so that it can take part in trades.
    /// It names no user, and gets no purchases or gifts. It asks for no handover; for that, give
    /// [`Player::of_key`] to [`join_with`](Self::join_with).
    /// The defaults, migrations and validator apply to it, so give such keys a store of their own.
    pub fn join_key(&self, key: &str) -> Session {
        let choice = self.roster.rules.when_locked;
        self.join_with(
            Player::of_key(key),
            if choice == WhenLocked::HandOver { WhenLocked::Wait } else { choice },
        )
    }

    /// Joins as one of a player's characters, which has its own record under
    /// `User_<id>/Profile/<slot>`.
    pub fn join_slot(&self, id: impl Into<UserId>, slot: &str) -> Session {
        self.join(Player::with_slot(id, slot))
    }

    /// Takes what has happened since the last call, in order. Call it every tick.
    ///
    /// Events that nobody takes are bounded: see [`EventKind::Missed`].
    pub fn events(&self) -> impl ExactSizeIterator<Item = Event> + use<> {
        self.roster.events.take().into_iter()
    }

    /// A handle whose gifts and refunds are recorded as an operator's, with `note`.
    pub fn as_admin(&self, note: AdminNote) -> Result<Self> {
        Ok(Self { roster: self.roster.clone(), store: self.store.as_admin(note)? })
    }

    /// The data store underneath, for history and for looking at offline players.
    pub fn store(&self) -> &Store {
        &self.store
    }
}

impl std::fmt::Debug for Players {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Players").field("store", &self.store.name()).finish_non_exhaustive()
    }
}
