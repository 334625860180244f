//! What the clients write: a few keys each, whose coins and time change with every write.

use playervault::Document;
use serde_json::json;

pub const STORE: &str = "PlayerData";
const CLIENTS: usize = 64;
const KEYS_OF_A_CLIENT: usize = 4;
const STATES_OF_A_KEY: usize = 3;

#[derive(Clone)]
pub struct Write {
    pub key: String,
    pub json: String,
    pub document: Document,
}

/// For each client, the writes that it makes in a circle. They have about `size` bytes of JSON.
pub fn writes(size: usize) -> Vec<Vec<Write>> {
    let of_client = |client| {
        let turns = 0..KEYS_OF_A_CLIENT * STATES_OF_A_KEY;
        let user = |turn| client * KEYS_OF_A_CLIENT + turn % KEYS_OF_A_CLIENT;
        turns.map(|turn| write(user(turn), turn, size)).collect()
    };
    (0..CLIENTS).map(of_client).collect()
}

fn write(user: usize, turn: usize, size: usize) -> Write {
    let mut rng = fastrand::Rng::with_seed(user as u64);
    let item = |_| {
        let kind = String::from_iter((0..12).map(|_| rng.lowercase()));
        json!({"id": rng.u64(..), "kind": kind, "count": rng.u8(..), "equipped": rng.bool()})
    };
    let items = Vec::from_iter((0..size / 80).map(item));
    let save = json!({"coins": 1000 + turn, "items": items, "seen": 1_800_000_000 + turn});
    let document = Document::encode(&save).expect("a save is a valid value");
    Write { key: format!("User_{user}"), json: save.to_string(), document }
}
