//! The game that the servers run. Its data only grows and names who wrote each part, so a stored
//! version shows what it was built on.

use playervault::{Field, Players, PlayersBuilder, Result, Transaction, Vault};
use serde::{Deserialize, Serialize};

pub const PLAYERS: &str = "Players";
/// Each is a list of donations. They take no lock, and one that is applied twice shows twice.
pub const GUILDS: &str = "Guilds";
/// Bulk, for filling a connection.
pub const MAPS: &str = "Maps";
pub const MAP_BYTES: usize = 128 << 10;
pub const PRODUCT: &str = "gem";

pub const STAYS: Field<Vec<Stay>> = Field::new("stays");
const GOODS: Field<Vec<Good>> = Field::new("goods");

/// Processes, sessions, receipts and donations are each numbered from 0 by the test.
pub type Id = usize;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Save {
    pub stays: Vec<Stay>,
    pub goods: Vec<Good>,
}

/// What one session did, if it did anything.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stay {
    pub session: Id,
    pub moves: u64,
}

/// One run of the product's handler.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Good {
    pub receipt: Id,
    pub server: Id,
}

pub fn players(vault: &Vault, server: Id) -> PlayersBuilder {
    Players::builder(vault, PLAYERS)
        .defaults(Save::default())
        .product(PRODUCT, move |tx, receipt| {
            tx.push(GOODS, Good { receipt: receipt.id.parse().unwrap(), server })
        })
}

/// `stay` counts this move already.
pub fn make_move(tx: &mut Transaction<'_>, stay: Stay) -> Result<()> {
    let change = |mut stays: Vec<Stay>| {
        stays.pop_if(|last| last.session == stay.session);
        stays.push(stay);
        stays
    };
    tx.update(STAYS, change).map(drop)
}
