//! A game server, in the test's own process.

use std::time::Duration;

use playervault::{Field, Location, Players, Receipt, Role, Session, Vault};
use serde_json::json;

pub const COINS: Field<u64> = Field::new("coins");

pub struct Game {
    pub vault: Vault,
    pub players: Players,
}

impl Game {
    pub fn start(location: impl Into<Location>, role: Role) -> Self {
        let vault = Vault::builder().server_name("eu-1").role(role).open(location).unwrap();
        let players = Players::builder(&vault, "Players")
            .defaults(json!({"coins": 0}))
            .product("coins_100", |tx, _| tx.update(COINS, |coins| coins + 100))
            .refund("coins_100", |tx, _| tx.update(COINS, |coins| coins - 100))
            .build()
            .unwrap();
        Self { vault, players }
    }

    pub fn join(&self, id: u64) -> Session {
        let session = self.players.join(id);
        session.loaded().wait().unwrap();
        session
    }

    /// Player 1 buys 100 coins.
    pub fn buy(&self, order: &str) {
        self.players.process_receipt(Receipt::new(order, 1, "coins_100")).wait().unwrap();
    }

    /// Moves coins, and returns once that is saved.
    pub fn pay(&self, from: &Session, to: &Session, amount: u64) {
        let trade = self.players.trade([from, to], |[from, to]| {
            from.update(COINS, |coins| coins - amount)?;
            to.update(COINS, |coins| coins + amount)
        });
        trade.unwrap().wait().unwrap();
    }

    pub fn stop(self) {
        self.vault.shutdown(Duration::from_secs(30)).wait().unwrap();
    }
}

/// Saves the coins, and returns how many the player has now.
#[track_caller]
pub fn earn(session: &Session, coins: u64) -> u64 {
    session.update(COINS, |had| had + coins).unwrap();
    session.save().wait().unwrap();
    session.get(COINS).unwrap().unwrap()
}
