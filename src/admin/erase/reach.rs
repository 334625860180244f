//! Works out every address that can name a user.
//!
//! It goes by the id and the templates alone, and never by what is stored. So a run after a crash
//! reaches as far as the first, though some of the keys are gone.

use std::collections::BTreeSet;

use super::template::{self, StoreKind};
use crate::error::Result;
use crate::players::Player;
use crate::players::receipts::erase::ledger_of;
use crate::record::{
    Address, GLOBAL_SCOPE, Part, Pattern, Patterns, Reserved, Retention, Selection, UserId,
};
use crate::store::locks::letters_about;
use crate::store::requests::Storage;
use crate::store::rows_of;

pub(super) struct Reach {
    pub(super) users: BTreeSet<UserId>,
    /// One for each of `users`.
    pub(super) of_each: Vec<Patterns>,
    pub(super) all: Patterns,
    /// Their keys in ordered and temporary stores.
    pub(super) entries: Vec<Selection>,
}

impl Reach {
    pub(super) async fn of(storage: &Storage, users: BTreeSet<UserId>) -> Result<Self> {
        let templates = template::saved(storage).await?;
        let (mut of_each, mut entries) = (Vec::new(), Vec::new());
        for user in &users {
            templates.iter().try_for_each(|template| template.check_tells_apart(user))?;
            let (mut records, mut others) = (Vec::from(players(user)), Vec::from(ledger_of(user)));
            for (kind, keys) in templates.iter().filter_map(|template| template.filled(user)) {
                match kind.home() {
                    None => {
                        records.push(Pattern::from(&keys));
                        others.extend(settings_of(&keys));
                    }
                    Some(home) => {
                        others.extend((kind == StoreKind::Ordered).then(|| rows_of(&keys)));
                        let keys = within(home, &keys);
                        others.push(Pattern::from(&keys));
                        entries.push(keys);
                    }
                }
            }
            others.extend(records.iter().cloned().map(letters_about));
            of_each.push(Vec::from_iter(records.into_iter().chain(others)));
        }
        let all = of_each.iter().flatten().cloned().collect();
        Ok(Self {
            users,
            of_each: of_each.into_iter().map(Patterns::from_iter).collect(),
            all,
            entries,
        })
    }

    /// For each user, a key that only their barrier covers.
    pub(super) fn samples(&self) -> impl Iterator<Item = Address> {
        self.users.iter().map(|user| Address::new("any", GLOBAL_SCOPE, &Player::from(user).key()))
    }
}

/// The main record and the characters, in any data store. Tags cannot tell: an import may have none.
fn players(user: &UserId) -> [Pattern; 2] {
    let in_any_store = |player: Player| {
        let after_store = Address::new("", GLOBAL_SCOPE, &player.key());
        Pattern::default().then(Part::Name).then_text(after_store.as_str())
    };
    [in_any_store(user.into()), in_any_store(Player::with_slot(user, "")).then(Part::Rest)]
}

/// The entries that are named after a store, if all of it goes.
fn settings_of(keys: &Selection) -> Vec<Pattern> {
    match keys {
        Selection::Prefix(all) if *all == Address::store_prefix(all.store()) => {
            let settings =
                [Retention::address(all.store()), Reserved::PrivatePaths.address(all.store())];
            settings.iter().map(Pattern::exactly).collect()
        }
        _ => Vec::new(),
    }
}

fn within(home: Reserved, keys: &Selection) -> Selection {
    match keys {
        Selection::Key(key) => Selection::Key(home.address(key.as_str())),
        Selection::Prefix(prefix) => Selection::Prefix(home.address(prefix.as_str())),
    }
}
