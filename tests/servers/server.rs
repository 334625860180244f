//! One game server, with settings of its own.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use fastrand::Rng;
use playervault::testing::{FaultyBackend, Injected, Simulation};
use playervault::{Players, Retry, Session, Vault, WhenLocked};

use crate::game::{self, CHEST, CHESTS, GIFT, PRODUCTS, STORE, Save};

pub const LEASE: Duration = Duration::from_secs(3);

pub struct Server {
    pub name: String,
    pub connection: FaultyBackend,
    pub vault: Vault,
    pub players: Players,
    pub chests: Players,
    pub visits: Vec<Visit>,
    pub handlers_are_broken: Arc<AtomicBool>,
    /// The faults that lose replies to writes, until their hits are counted.
    pub lost_replies: Vec<Injected>,
    pub is_shutting_down: bool,
}

/// A session that has not been seen to end.
#[derive(Clone)]
pub struct Visit {
    /// Its place in `Facts::writers`.
    pub writer: usize,
    pub session: Session,
}

pub struct Settings {
    retry_attempts: u32,
    autosave: Duration,
    lock_wait: Duration,
    when_locked: WhenLocked,
    products: &'static [&'static str],
}

impl Settings {
    pub const RELIABLE: Self = Self {
        retry_attempts: 8,
        autosave: Duration::from_secs(1),
        lock_wait: LEASE.saturating_mul(3),
        when_locked: WhenLocked::HandOver,
        products: &PRODUCTS,
    };

    pub fn random(rng: &mut Rng) -> Self {
        Self {
            retry_attempts: [1, 2, 8][rng.usize(..3)],
            autosave: Duration::from_millis([100, 1000, 20_000][rng.usize(..3)]),
            lock_wait: if rng.u8(..5) == 0 { LEASE / 10 } else { Self::RELIABLE.lock_wait },
            when_locked: match rng.u8(..10) {
                0 => WhenLocked::Fail,
                1 | 2 => WhenLocked::Wait,
                _ => WhenLocked::HandOver,
            },
            products: &PRODUCTS[usize::from(rng.u8(..6) == 0)..],
        }
    }
}

impl Server {
    pub fn start(simulation: &mut Simulation, name: String, settings: Settings) -> Self {
        let connection = simulation.connect().unwrap();
        let retry = Retry::default().with_attempts(settings.retry_attempts);
        let builder = Vault::builder().server_name(&name).lease_expiry(LEASE).retry(retry);
        let vault = simulation.open(builder, &connection).unwrap();

        let handlers_are_broken = Arc::<AtomicBool>::default();
        let handler = || game::handler(handlers_are_broken.clone());
        let builder = |store| {
            Players::builder(&vault, store)
                .defaults(Save::default())
                .autosave_every(settings.autosave)
                .lock_wait(settings.lock_wait)
        };
        let chests = builder(CHESTS).build().unwrap();
        let mut players = builder(STORE).when_locked(settings.when_locked).product(GIFT, handler());
        for product in settings.products {
            players = players.product(product, handler()).refund(product, handler());
        }
        Self {
            name,
            connection,
            vault,
            players: players.build().unwrap(),
            chests,
            visits: Vec::new(),
            handlers_are_broken,
            lost_replies: Vec::new(),
            is_shutting_down: false,
        }
    }

    pub fn join(&self, player: u64) -> Session {
        match player {
            CHEST => self.chests.join_key(&game::key(CHEST)),
            _ => self.players.join(player),
        }
    }
}
