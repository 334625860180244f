//! What a run must have met for its passing to mean something.

use crate::facts::Facts;

/// One of the counts in [`Facts`], and the least that will do.
pub type Goal = (&'static str, usize);

pub const NEW_OWNERS: Goal = ("changes of owner", 2);
pub const PROMOTIONS: Goal = ("clients that became the owner", 1);

const ON_EVERY_BACKEND: &[Goal] = &[
    ("kills", 2),
    ("short pauses", 2),
    ("long pauses", 2),
    ("clean shutdowns", 1),
    ("players passed on", 20),
    ("locks taken from a paused server", 1),
    ("displaced sessions that woke", 1),
    ("saves", 50),
    ("receipts granted", 30),
    ("receipts granted again", 10),
    ("receipts for absent players", 10),
    ("refunds", 10),
    ("refunds sent again", 5),
    ("goods taken back", 5),
    ("handovers", 5),
    ("trades", 20),
    ("kills during a trade", 1),
    ("parcels", 10),
    ("free gifts", 10),
    ("gifts that arrived", 20),
    ("donations", 30),
];

pub fn missed(facts: &Facts, own_goals: &[Goal]) -> Vec<Goal> {
    let goals = ON_EVERY_BACKEND.iter().chain(own_goals).copied();
    goals.filter(|(what, least)| facts.counted(what) < *least).collect()
}
