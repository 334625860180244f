//! The game that the servers run. But for the items, its data only grows and names who wrote each
//! part, so a stored version shows what it was built on.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use playervault::{Error, Field, Player, Receipt, ReceiptKind, Result, Store, Transaction, Vault};
use serde::{Deserialize, Serialize};

pub const STORE: &str = "Players";
/// Few, so that servers compete for them.
pub const PLAYERS: Range<u64> = 0..3;
/// The number of a chest, which is played as the players are, but is a key of another store.
pub const CHEST: u64 = PLAYERS.end;
pub const CHESTS: &str = "Chests";
/// The players and the chest.
pub const HOLDERS: Range<u64> = 0..CHEST + 1;
/// The store that has the owner of each name.
pub const REGISTRY: &str = "Names";
pub const PRODUCTS: [&str; 3] = ["coins", "refuses_when_broken", "panics_when_broken"];
/// The product of every gift. A parcel has its item as the source.
pub const GIFT: &str = "gift";

pub const MOVES: Field<Vec<Move>> = Field::new("moves");
pub const MOVE_COUNT: Field<usize> = Field::new("move_count");
const GOODS: Field<Vec<String>> = Field::new("goods");
const REFUNDS: Field<Vec<String>> = Field::new("refunds");
const GIFTS: Field<Vec<String>> = Field::new("gifts");
pub const ITEMS: Field<Vec<Item>> = Field::new("items");
pub const FOUND: Field<Vec<Item>> = Field::new("found");
pub const TRADES: Field<Vec<usize>> = Field::new("trades");
pub const MAILED: Field<Vec<Parcel>> = Field::new("mailed");
pub const NAMES: Field<Vec<Name>> = Field::new("names");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Save {
    pub moves: Vec<Move>,
    /// Changed in the same transaction as `moves`.
    pub move_count: usize,
    /// The id of a receipt for each time that it was granted.
    pub goods: Vec<String>,
    /// The same for each time that one was taken back.
    pub refunds: Vec<String>,
    /// The same for each time that a gift arrived.
    pub gifts: Vec<String>,
    /// What the player has now.
    pub items: Vec<Item>,
    /// The items that came into the game through this player.
    pub found: Vec<Item>,
    /// Places in `Facts::trades`.
    pub trades: Vec<usize>,
    pub mailed: Vec<Parcel>,
    pub names: Vec<Name>,
}

pub type Name = usize;

/// There is one of each.
pub type Item = usize;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parcel {
    pub gift: String,
    pub to: u64,
    pub item: Item,
}

/// One change: the number of its writer, and its own among that writer's, from 1.
pub type Move = (usize, usize);

pub fn key(player: u64) -> String {
    if player == CHEST { "spawn".into() } else { Player::from(player).key() }
}

pub fn store(vault: &Vault, player: u64) -> Store {
    vault.store(if player == CHEST { CHESTS } else { STORE }).unwrap()
}

pub fn name_key(name: Name) -> String {
    format!("name-{name}")
}

/// The one that the player has had longest.
pub fn give_up_an_item(tx: &mut Transaction<'_>) -> Result<Item> {
    let item = tx.get(ITEMS)?.unwrap()[0];
    tx.remove("items/0").map(|_| item)
}

/// Fails only after it has given the goods, which must then be taken back.
pub fn handler(
    is_broken: Arc<AtomicBool>,
) -> impl Fn(&mut Transaction<'_>, &Receipt) -> Result<()> + Send + Sync {
    move |tx, receipt| {
        let list = match receipt.kind {
            ReceiptKind::Gift => GIFTS,
            ReceiptKind::Refund => REFUNDS,
            _ => GOODS,
        };
        tx.push(list, receipt.id.clone())?;
        if let Some(item) = &receipt.source {
            tx.push(ITEMS, item.parse::<Item>().unwrap())?;
        }
        match (&*receipt.product, is_broken.load(Ordering::Relaxed)) {
            ("refuses_when_broken" | GIFT, true) => Err(Error::rejected("out of stock")),
            // Unlike `panic!`, this prints nothing.
            ("panics_when_broken", true) => resume_unwind(Box::new("a bug in the handler")),
            _ => Ok(()),
        }
    }
}
