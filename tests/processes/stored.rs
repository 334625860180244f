//! The test's own use of the vault, before the servers start and after they are gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use playervault::{
    Order, Page, Paging, Pending, Player, Players, ReceiptKind, Retention, Vault, VersionQuery,
};

use crate::facts::Facts;
use crate::game::{self, GUILDS, Id, PLAYERS, Save};
use crate::invariants;

const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(60);

pub struct Record {
    /// All of them: version `n` is at `n - 1`.
    pub versions: Vec<Save>,
    /// The newest, or an empty one.
    pub latest: Save,
    pub ledger: Vec<Bought>,
    pub gift_ledger: Vec<Id>,
    /// After one more session, which delivers what was pending.
    pub settled: Save,
}

/// A purchase in the ledger.
#[derive(Debug)]
pub struct Bought {
    pub receipt: Id,
    pub is_granted: bool,
    pub is_refunded: bool,
}

pub fn create(location: &str) {
    let vault = Vault::open(location).unwrap();
    vault.store(PLAYERS).unwrap().set_retention(Retention::everything()).wait().unwrap();
    vault.shutdown(SHUTDOWN_DEADLINE).wait().unwrap();
}

pub fn audit(location: &str, facts: &mut Facts) {
    let vault = Vault::builder().open_existing(location).unwrap();
    let findings = vault.verify().wait().unwrap();
    assert!(findings.is_sound(), "{findings:?}");

    let players = game::players(&vault, facts.servers.len()).build().unwrap();
    let joined = facts.sessions.iter().map(|session| session.player);
    let bought = facts.receipts.iter().map(|receipt| receipt.player);
    let given = facts.gifts.iter().map(|gift| gift.to);
    let mut records = BTreeMap::new();
    for player in BTreeSet::from_iter(joined.chain(bought).chain(given)) {
        let record = read_record(&players, player);
        invariants::check_player(facts, player, &record);
        record.versions.iter().for_each(|_| facts.count("versions checked"));
        records.insert(player, record);
    }
    invariants::check_items(facts, &records);

    let store = vault.store(GUILDS).unwrap();
    let guilds = BTreeSet::from_iter(facts.donations.iter().map(|donation| donation.guild));
    let read =
        |guild: u64| (guild, store.get(&guild.to_string()).wait().unwrap().unwrap_or(vec![]));
    invariants::check_guilds(facts, &BTreeMap::from_iter(guilds.into_iter().map(read)));
    vault.shutdown(SHUTDOWN_DEADLINE).wait().unwrap();
}

fn read_record(players: &Players, player: u64) -> Record {
    let (store, key) = (players.store(), Player::from(player).key());
    let oldest_first = || VersionQuery::new(Order::OldestFirst);
    let listed = all(|paging| store.list_versions(&key, oldest_first(), paging));
    let numbers = Vec::from_iter(listed.iter().map(|info| info.version()));
    assert_eq!(numbers, Vec::from_iter(1..=listed.len() as u64), "the versions of {key}");
    let read = |number| store.get_version::<Save>(&key, number).wait().unwrap().unwrap();
    let versions = Vec::from_iter(numbers.into_iter().map(read));

    let entries = all(|paging| players.purchases(player, paging));
    let of_kind = |kind| entries.iter().filter(move |entry| entry.receipt.kind == kind);
    let gift_ledger =
        of_kind(ReceiptKind::Gift).map(|entry| game::gift_id(&entry.receipt)).collect();
    let ledger = Vec::from_iter(of_kind(ReceiptKind::Purchase).map(|entry| Bought {
        receipt: entry.receipt.id.parse().unwrap(),
        is_granted: entry.granted,
        is_refunded: entry.refunded,
    }));

    let session = players.join(player);
    session.loaded().wait().unwrap();
    session.leave().wait().unwrap();
    let settled = store.get(&key).wait().unwrap().unwrap();
    Record {
        latest: versions.last().cloned().unwrap_or_default(),
        versions,
        ledger,
        gift_ledger,
        settled,
    }
}

fn all<T: Send + 'static>(list: impl Fn(Paging) -> Pending<Page<T>>) -> Vec<T> {
    let (mut items, mut next) = (Vec::new(), Some(Paging::default()));
    while let Some(paging) = next {
        let page = list(paging).wait().unwrap();
        items.extend(page.items);
        next = page.next;
    }
    items
}
