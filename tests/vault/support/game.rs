//! A small game: its save, its products and its first player.

use playervault::{Error, Field, Players, PlayersBuilder, Receipt, Session, Vault, WhenLocked};
use serde::{Deserialize, Serialize};

pub const ADA: u64 = 1;
pub const ADA_KEY: &str = "User_1";
pub const COINS: Field<u64> = Field::new("coins");
pub const ITEMS: Field<Vec<String>> = Field::new("items");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Save {
    pub coins: u64,
    pub items: Vec<String>,
}

/// The players of `vault`, whose joins wait for each other. The products `fails` and `panics` go wrong after giving coins.
pub fn game(vault: &Vault) -> PlayersBuilder {
    Players::builder(vault, "PlayerData")
        .defaults(Save::default())
        .when_locked(WhenLocked::Wait)
        .product("coins", |tx, receipt| {
            tx.update(COINS, |coins| coins + 100 * u64::from(receipt.quantity))
        })
        .product("fails", |tx, _| {
            tx.set(COINS, 999)?;
            Err::<(), _>(Error::rejected("out of stock"))
        })
        .product("panics", |tx, _| -> Result<(), Error> {
            tx.set(COINS, 999)?;
            panic!("a bug in the handler")
        })
}

/// Ada's receipt for 100 coins.
pub fn coin_pack(id: &str) -> Receipt {
    Receipt::new(id, ADA, "coins")
}

#[track_caller]
pub fn coins(session: &Session) -> u64 {
    session.get(COINS).unwrap().unwrap()
}
