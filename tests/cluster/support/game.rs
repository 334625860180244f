//! A game server whose saves show each step and each purchase that went into them.

use std::time::Duration;

use playervault::{
    Field, Order, Paging, Pending, Players, Receipt, Retry, Session, Store, Vault, VersionQuery,
};
use serde::{Deserialize, Serialize};

use super::{Finish, Gate};

pub const ADA: u64 = 1;
pub const COUNTER: &str = "counter";
pub const STEPS: Field<Vec<u64>> = Field::new("steps");
const PURCHASES: Field<Vec<String>> = Field::new("purchases");

/// The default pauses, and attempts enough to outlast any outage here.
pub fn patient() -> Retry {
    Retry::default().with_attempts(50)
}

/// One resend, so that a request soon has its answer.
pub fn hasty() -> Retry {
    Retry::default().with_attempts(2).with_first_delay(Duration::from_millis(10))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Save {
    pub steps: Vec<u64>,
    pub purchases: Vec<String>,
    /// So that a save is stored as a delta, which is wrong on any version but the one before it.
    ballast: Vec<u64>,
}

impl Save {
    pub fn with(steps: &[u64], purchases: &[&str]) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        Self {
            steps: steps.into(),
            purchases: purchases.iter().map(ToString::to_string).collect(),
            ballast: (0..100).map(|_| random.u64(..1 << 50)).collect(),
        }
    }
}

pub struct Game {
    pub vault: Vault,
    pub players: Players,
    pub shared: Store,
    /// Purchases and [`count`](Self::count) go through it.
    pub gate: Gate,
}

impl Game {
    /// `name` is its `application_name`. It commits only when it is asked to, as its autosaves and
    /// the renewal of its lease are far off.
    pub fn open(url: &str, name: &str, retry: Retry) -> Self {
        const FAR_OFF: Duration = Duration::from_secs(30 * 24 * 60 * 60);
        let builder = Vault::builder().server_name(name).retry(retry).lease_expiry(FAR_OFF);
        let vault = builder.open(format!("{url}&application_name={name}")).unwrap();
        let gate = Gate::default();
        let at_gate = gate.clone();
        let players = Players::builder(&vault, "PlayerData")
            .defaults(Save::with(&[], &[]))
            .autosave_every(FAR_OFF)
            .product("gem", move |tx, receipt| {
                at_gate.pass();
                tx.push(PURCHASES, receipt.id.clone())
            });
        let (players, shared) = (players.build().unwrap(), vault.store("Shared").unwrap());
        Self { vault, players, shared, gate }
    }

    pub fn join(&self, player: u64) -> Session {
        let session = self.players.join(player);
        session.loaded().done();
        session
    }

    /// Adds 1 to the counter.
    pub fn count(&self) -> Pending<Option<i64>> {
        let gate = self.gate.clone();
        self.shared.update(COUNTER, move |count| {
            gate.pass();
            Some(count.unwrap_or(0) + 1)
        })
    }

    pub fn saved(&self, player: u64) -> Save {
        self.players.store().get(&key(player)).done().unwrap()
    }

    /// The value of each version, oldest first.
    pub fn history(&self, player: u64) -> Vec<Save> {
        let (store, key) = (self.players.store(), key(player));
        let (mut reads, mut next) = (Vec::new(), Some(Paging::default()));
        while let Some(paging) = next {
            let page = store.list_versions(&key, VersionQuery::new(Order::OldestFirst), paging);
            let page = page.done();
            reads.extend(page.items.iter().map(|info| store.get_version(&key, info.version())));
            next = page.next;
        }
        reads.into_iter().map(|read| read.done().unwrap()).collect()
    }

    #[track_caller]
    pub fn assert_sound(&self) {
        let findings = self.vault.verify().done();
        assert!(findings.is_sound(), "{findings:?}");
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        // A failed test may have left no server to save to.
        let seconds = if std::thread::panicking() { 0 } else { 30 };
        let _ = self.vault.shutdown(Duration::from_secs(seconds)).wait();
    }
}

pub fn key(player: u64) -> String {
    format!("User_{player}")
}

pub fn gem(id: &str, player: u64) -> Receipt {
    Receipt::new(id, player, "gem")
}
