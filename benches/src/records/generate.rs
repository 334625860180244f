//! Random saves of a given size.
//!
//! Field names and item kinds repeat while ids and numbers do not, so lz4 leaves 55 to 65%
//! of a record. The table states the figure for each workload.

use anyhow::Result;
use fastrand::Rng;

use super::save::{Item, Quest, Save, Settings, Stats};

const MATERIALS: &[&str] =
    &["oak", "iron", "steel", "silver", "bone", "glass", "jade", "ember", "frost", "shadow"];
const THINGS: &[&str] =
    &["sword", "axe", "bow", "shield", "helm", "boots", "ring", "amulet", "potion", "arrow", "key"];
const DEEDS: &[&str] = &["find", "forge", "deliver", "steal", "repair", "sell"];
const LANGUAGES: &[&str] = &["en-US", "de-DE", "pt-BR", "ja-JP"];
const ITEMS_PER_QUEST: usize = 8;

impl Save {
    /// A save that encodes to `bytes`, or up to one item and quest more.
    pub fn random(bytes: usize, rng: &mut Rng) -> Result<Self> {
        let mut save = Self::newcomer(rng);
        let mut size = rmp_serde::to_vec_named(&save)?.len();
        while size < bytes {
            let item = Item::random(rng);
            size += rmp_serde::to_vec_named(&item)?.len();
            save.inventory.push(item);
            if save.inventory.len().is_multiple_of(ITEMS_PER_QUEST) {
                let quest = Quest::random(rng);
                size += rmp_serde::to_vec_named(&quest)?.len();
                save.quests.push(quest);
            }
        }
        Ok(save)
    }

    fn newcomer(rng: &mut Rng) -> Self {
        Self {
            name: (0..rng.usize(5..16)).map(|_| rng.alphanumeric()).collect(),
            level: rng.u32(1..100),
            coins: rng.u64(..200_000),
            last_seen_ms: time_ms(rng),
            position: [(); 3].map(|()| rng.f64() * 4_096.0),
            stats: Stats {
                experience: rng.u64(..5_000_000),
                kills: rng.u32(..20_000),
                deaths: rng.u32(..2_000),
                distance_m: rng.u64(..9_000_000),
                played_s: rng.u64(..3_000_000),
            },
            settings: Settings {
                language: pick(LANGUAGES, rng).to_owned(),
                music_volume: rng.u8(..=100),
                sensitivity: rng.f64(),
                allow_trades: rng.bool(),
            },
            quests: vec![Quest::random(rng)],
            inventory: vec![Item::random(rng)],
        }
    }
}

impl Item {
    pub(super) fn random(rng: &mut Rng) -> Self {
        Self {
            id: format!("{:024x}", rng.u128(..1 << 96)),
            kind: format!("{}_{}", pick(MATERIALS, rng), pick(THINGS, rng)),
            count: rng.u64(1..200),
            wear: rng.f64(),
            equipped: rng.u8(..16) == 0,
            found_ms: time_ms(rng),
        }
    }
}

impl Quest {
    fn random(rng: &mut Rng) -> Self {
        let (deed, thing) = (pick(DEEDS, rng), pick(THINGS, rng));
        Self {
            id: format!("{deed}_{thing}_{}", rng.u16(..1_000)),
            progress: rng.u32(..50),
            started_ms: time_ms(rng),
            done: rng.bool(),
        }
    }
}

fn pick(words: &[&'static str], rng: &mut Rng) -> &'static str {
    words[rng.usize(..words.len())]
}

/// A Unix time within a span of about a year.
fn time_ms(rng: &mut Rng) -> u64 {
    rng.u64(1_760_000_000_000..1_790_000_000_000)
}
