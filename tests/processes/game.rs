//! The game that the servers run. But for the items, its data only grows and names who wrote each
//! part, so a stored version shows what it was built on.

use playervault::{
    Document, Field, Gift, Players, PlayersBuilder, Receipt, Result, Transaction, Vault,
};
use serde::{Deserialize, Serialize};

pub const PLAYERS: &str = "Players";
/// Each is a list of donations. They take no lock, and one that is applied twice shows twice.
pub const GUILDS: &str = "Guilds";
/// Bulk, for filling a connection.
pub const MAPS: &str = "Maps";
pub const MAP_BYTES: usize = 128 << 10;
pub const PRODUCT: &str = "gem";
const GIFT: &str = "gift";

pub const STAYS: Field<Vec<Stay>> = Field::new("stays");
const GOODS: Field<Vec<Good>> = Field::new("goods");
const REFUNDS: Field<Vec<Good>> = Field::new("refunds");
const ITEMS: Field<Vec<Item>> = Field::new("items");
const FOUND: Field<Vec<Item>> = Field::new("found");
const TRADES: Field<Vec<Id>> = Field::new("trades");
const MAILED: Field<Vec<Parcel>> = Field::new("mailed");
const GIFTS: Field<Vec<Id>> = Field::new("gifts");

/// Processes, sessions, receipts, trades, gifts and donations are each numbered from 0 by the test.
pub type Id = usize;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Save {
    pub stays: Vec<Stay>,
    pub goods: Vec<Good>,
    pub refunds: Vec<Good>,
    /// What the player has now.
    pub items: Vec<Item>,
    /// The items that came into the game through this player.
    pub found: Vec<Item>,
    pub trades: Vec<Id>,
    pub mailed: Vec<Parcel>,
    /// One for each time that a gift arrived.
    pub gifts: Vec<Id>,
}

/// There is one of each. It is named after where it was found.
pub type Item = String;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parcel {
    pub gift: Id,
    pub item: Item,
}

/// What one session did, if it did anything.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stay {
    pub session: Id,
    pub moves: u64,
}

/// One run of the product's handler, or of its refund's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Good {
    pub receipt: Id,
    pub server: Id,
}

pub fn players(vault: &Vault, server: Id) -> PlayersBuilder {
    let good = move |receipt: &Receipt| Good { receipt: receipt.id.parse().unwrap(), server };
    Players::builder(vault, PLAYERS)
        .defaults(Save::default())
        .product(PRODUCT, move |tx, receipt| tx.push(GOODS, good(receipt)))
        .refund(PRODUCT, move |tx, receipt| tx.push(REFUNDS, good(receipt)))
        .product(GIFT, |tx, receipt| {
            tx.push(GIFTS, gift_id(receipt))?;
            receipt.payload.iter().try_for_each(|item| tx.push(ITEMS, item.decode()?))
        })
}

/// The servers that ran a handler for `receipt`.
pub fn servers_of(runs: &[Good], receipt: Id) -> Vec<Id> {
    runs.iter().filter(|good| good.receipt == receipt).map(|good| good.server).collect()
}

/// The library picks a parcel's receipt id, so the test's own goes in the source.
pub fn gift(id: Id, to: u64) -> Gift {
    Gift::to(to, GIFT).with_source(id.to_string())
}

pub fn gift_id(receipt: &Receipt) -> Id {
    receipt.source.as_ref().unwrap().parse().unwrap()
}

pub fn swap_items([a, b]: &mut [Transaction<'_>; 2], trade: Id) -> Result<()> {
    let from_a = give_up_an_item(a, format!("trade {trade}a"))?;
    let from_b = give_up_an_item(b, format!("trade {trade}b"))?;
    [(a, from_b), (b, from_a)].into_iter().try_for_each(|(tx, item)| {
        tx.push(ITEMS, item)?;
        tx.push(TRADES, trade)
    })
}

pub fn mail_an_item(tx: &mut Transaction<'_>, id: Id, to: u64) -> Result<()> {
    let item = give_up_an_item(tx, format!("gift {id}"))?;
    tx.send_gift(gift(id, to).with_payload(Document::encode(&item)?))?;
    tx.push(MAILED, Parcel { gift: id, item })
}

/// The one that the player has had longest. A player who has none finds `new`.
fn give_up_an_item(tx: &mut Transaction<'_>, new: Item) -> Result<Item> {
    match tx.get(ITEMS)?.unwrap().into_iter().next() {
        Some(item) => tx.remove("items/0").map(|_| item),
        None => tx.push(FOUND, new.clone()).map(|()| new),
    }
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
