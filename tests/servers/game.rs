//! The game that the servers run. Its data only grows and names who wrote each part, so a stored
//! version shows what it was built on.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use playervault::{Error, Field, Player, Receipt, Result, Transaction};
use serde::{Deserialize, Serialize};

pub const STORE: &str = "Players";
/// Few, so that servers compete for them.
pub const PLAYERS: Range<u64> = 0..3;
pub const PRODUCTS: [&str; 3] = ["coins", "refuses_when_broken", "panics_when_broken"];

pub const MOVES: Field<Vec<Move>> = Field::new("moves");
pub const MOVE_COUNT: Field<usize> = Field::new("move_count");
const GOODS: Field<Vec<String>> = Field::new("goods");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Save {
    pub moves: Vec<Move>,
    /// Changed in the same transaction as `moves`.
    pub move_count: usize,
    /// The id of a receipt for each time that it was granted.
    pub goods: Vec<String>,
}

/// One change: the number of its writer, and its own among that writer's, from 1.
pub type Move = (usize, usize);

pub fn key(player: u64) -> String {
    Player::from(player).key()
}

/// Fails only after it has given the goods, which must then be taken back.
pub fn handler(
    is_broken: Arc<AtomicBool>,
) -> impl Fn(&mut Transaction<'_>, &Receipt) -> Result<()> + Send + Sync {
    move |tx, receipt| {
        tx.push(GOODS, receipt.id.clone())?;
        match (&*receipt.product, is_broken.load(Ordering::Relaxed)) {
            ("refuses_when_broken", true) => Err(Error::rejected("out of stock")),
            // Unlike `panic!`, this prints nothing.
            ("panics_when_broken", true) => resume_unwind(Box::new("a bug in the handler")),
            _ => Ok(()),
        }
    }
}
