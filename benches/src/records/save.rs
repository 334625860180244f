//! The save of an imaginary role-playing game.

use std::borrow::Cow;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::{Change, Player, Step};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Save {
    pub name: String,
    pub level: u32,
    pub coins: u64,
    pub last_seen_ms: u64,
    pub position: [f64; 3],
    pub stats: Stats,
    pub settings: Settings,
    pub quests: Vec<Quest>,
    pub inventory: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub experience: u64,
    pub kills: u32,
    pub deaths: u32,
    pub distance_m: u64,
    pub played_s: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub language: String,
    pub music_volume: u8,
    pub sensitivity: f64,
    pub allow_trades: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quest {
    pub id: String,
    pub progress: u32,
    pub started_ms: u64,
    pub done: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub kind: String,
    pub count: u64,
    pub wear: f64,
    pub equipped: bool,
    pub found_ms: u64,
}

/// A new value for a top-level field, a nested one, or one inside an item.
#[derive(Clone, Copy, Debug)]
pub enum SaveChange {
    Coins(u64),
    Experience(u64),
    ItemCount { slot: usize, count: u64 },
}

impl Player for Save {
    type Change = SaveChange;

    fn pick_changes(&self, rng: &mut Rng) -> [SaveChange; 3] {
        let slot = rng.usize(..self.inventory.len());
        let count = self.inventory[slot].count + rng.u64(1..20);
        [
            SaveChange::Coins(self.coins + rng.u64(1..500)),
            SaveChange::Experience(self.stats.experience + rng.u64(1..2_000)),
            SaveChange::ItemCount { slot, count },
        ]
    }

    fn apply(&mut self, change: &SaveChange) {
        match *change {
            SaveChange::Coins(coins) => self.coins = coins,
            SaveChange::Experience(experience) => self.stats.experience = experience,
            SaveChange::ItemCount { slot, count } => self.inventory[slot].count = count,
        }
    }

    fn count_turn(&mut self) {
        self.stats.played_s += 1;
    }

    fn advance(&mut self, rng: &mut Rng) {
        self.play(rng);
        self.last_seen_ms += rng.u64(1_000..60_000);
        let (quest, slot) = (rng.usize(..self.quests.len()), rng.usize(..self.inventory.len()));
        match rng.u8(..4) {
            0 => self.position[rng.usize(..3)] += rng.f64(),
            1 => self.stats.kills += 1,
            2 => self.quests[quest].progress += 1,
            _ => self.inventory[slot].wear = rng.f64(),
        }
        // These shift every later byte, which a diff must cope with. Equal odds keep the size steady.
        match rng.u8(..10) {
            0 => self.inventory.insert(slot, Item::random(rng)),
            1 if self.inventory.len() > 1 => drop(self.inventory.remove(slot)),
            _ => {}
        }
    }
}

impl Change for SaveChange {
    fn path(&self) -> Cow<'_, [Step]> {
        const fn key(name: &'static str) -> Step {
            Step::Key(Cow::Borrowed(name))
        }
        const COINS: &[Step] = &[key("coins")];
        const EXPERIENCE: &[Step] = &[key("stats"), key("experience")];

        match *self {
            Self::Coins(_) => COINS.into(),
            Self::Experience(_) => EXPERIENCE.into(),
            Self::ItemCount { slot, .. } => {
                vec![key("inventory"), Step::Index(slot), key("count")].into()
            }
        }
    }

    fn value(&self) -> impl Serialize {
        match *self {
            Self::Coins(value) | Self::Experience(value) | Self::ItemCount { count: value, .. } => {
                value
            }
        }
    }
}
