//! A game server on storage of its own, with a clock and a connection that the test controls.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use playervault::testing::{Fault, FaultyBackend, Injected, ManualClock, Requests};
use playervault::{
    At, Error, ErrorKind, EventKind, KeyInfo, LockOptions, Page, Paging, Pending, Player, Players,
    PlayersBuilder, Retry, Session, SessionLock, Store, Vault, VaultBuilder, VersionQuery,
};

use super::backends::{Backend, Place, Storage};
use super::{ADA, ADA_KEY, COINS, Finish, HOUR, MILLISECOND, PATIENCE, Save, await_hits, game};

/// How often a request is tried under [`settings`].
pub const ATTEMPTS: usize = 3;
/// The lease of [`Server::mortal`].
pub const LEASE: Duration = Duration::from_secs(30);

/// Retries need no clock, and the lease outlasts any test that runs the clock freely.
pub fn settings() -> VaultBuilder {
    let retry = Retry::default().with_attempts(ATTEMPTS as u32).with_first_delay(Duration::ZERO);
    Vault::builder().server_name("first").retry(retry).lease_expiry(1000 * HOUR)
}

/// Opens a directory as a game does: on the real clock, with nothing in between.
pub fn open_directory(directory: &Path) -> Result<Vault, Error> {
    Vault::open(directory)
}

/// The same as a tool does, which must not create one.
pub fn open_existing_directory(directory: &Path) -> Result<Vault, Error> {
    Vault::builder().open_existing(directory)
}

/// Its clock stands still unless the test moves it, so nothing is autosaved until then.
pub struct Server {
    // First, so that no fault is left to hold up the vault's drop.
    link: Link,
    pub vault: Vault,
    /// A store for plain keys.
    pub store: Store,
    pub players: Players,
    pub clock: ManualClock,
    // Last, so that a client is gone before its owner, and does not take over.
    storage: Arc<Storage>,
}

struct Link(FaultyBackend);

impl Drop for Link {
    fn drop(&mut self) {
        self.0.heal();
    }
}

impl Server {
    pub fn start() -> Self {
        Self::with(settings())
    }

    pub fn with(settings: VaultBuilder) -> Self {
        Self::open(settings, Place::fresh(), ManualClock::new())
    }

    /// A server whose locks lapse after [`LEASE`] of silence.
    pub fn mortal() -> Self {
        Self::with(settings().lease_expiry(LEASE))
    }

    /// Changes the rules of the game.
    pub fn playing(self, rules: impl FnOnce(PlayersBuilder) -> PlayersBuilder) -> Self {
        Self { players: rules(game(&self.vault)).build().unwrap(), ..self }
    }

    /// A second server on the same storage.
    pub fn neighbour(&self) -> Self {
        self.neighbour_with(settings().server_name("second")).unwrap()
    }

    pub fn neighbour_with(&self, settings: VaultBuilder) -> Result<Self, Error> {
        Self::connect(settings, self.storage.clone())
    }

    /// Closes the storage and opens it again. Sessions, locks and neighbours must be gone.
    pub fn restart(self) -> Self {
        let clock = self.clock.clone();
        Self::on(self.stop(), &clock)
    }

    /// Closes the storage and hands over its data. The same must be gone as for a restart.
    pub fn stop(self) -> Place {
        self.storage.place.clone()
    }

    /// A server on data that is already there.
    pub fn on(place: impl Into<Place>, clock: &ManualClock) -> Self {
        Self::open(settings(), place.into(), clock.clone())
    }

    /// Waits out the locks of a [mortal](Self::mortal) server that died before the restart. A
    /// directory has voided them already, but PostgreSQL cannot tell that their holder is gone.
    pub fn outlast_the_dead(&self) {
        if !self.storage.backend.is_directory() {
            self.pass(LEASE);
        }
    }

    /// Stops without another word to storage, so that its locks and its lease stay behind.
    pub fn crash(&self) {
        self.heal();
        self.inject(Fault::hold(Requests::All));
        let _ = self.vault.shutdown(Duration::ZERO).outcome();
    }

    fn open(settings: VaultBuilder, place: Place, clock: ManualClock) -> Self {
        Self::connect(settings, Arc::new(Storage::open(place, clock))).unwrap()
    }

    fn connect(settings: VaultBuilder, storage: Arc<Storage>) -> Result<Self, Error> {
        let link = storage.connect();
        let vault = settings.open_on(&link)?;
        let is_embedded = storage.backend == Backend::Embedded;
        assert_eq!(vault.is_owner(), is_embedded, "a handle from before a restart is still alive");
        let (store, players) = (vault.store("Things")?, game(&vault).build()?);
        Ok(Self { link: Link(link), vault, store, players, clock: storage.clock.clone(), storage })
    }

    pub fn inject(&self, fault: Fault) -> Injected {
        self.link.0.inject(fault)
    }

    pub fn heal(&self) {
        self.link.0.heal();
    }

    /// Counts requests without harming them.
    pub fn count(&self, requests: Requests) -> Injected {
        self.inject(Fault::delay(requests, Duration::ZERO))
    }

    /// Holds the first write that `start` causes, and returns once it is held.
    #[track_caller]
    pub fn stall<T>(&self, start: impl FnOnce() -> T) -> (Injected, T) {
        let held = self.inject(Fault::hold(Requests::Writes).times(1));
        let started = start();
        await_hits(&held, 1);
        (held, started)
    }

    /// Lets the vault go on until all that is left waits for the clock, a fault or a lock.
    pub fn settle(&self) {
        let answered = || self.link.0.wait_until_idle().expect("storage never answered");
        for _ in 0..10_000 {
            let before = answered();
            // A transform of no keys goes through the vault's thread, and touches no storage.
            for _ in 0..2 {
                self.vault.transform::<_, Error>([(&self.store, ""); 0], |_| Ok(())).done();
            }
            if answered() == before {
                return;
            }
        }
        panic!("the vault never came to rest");
    }

    /// Moves the clock, and lets the timers that fall due run.
    pub fn pass(&self, time: Duration) {
        self.settle();
        self.clock.advance(time);
        self.settle();
    }

    #[track_caller]
    pub fn assert_waiting<T, E: From<Error>>(&self, pending: &mut Pending<T, E>) {
        self.settle();
        assert!(pending.try_take().is_none(), "the request is already over");
    }

    /// Runs the clock until `check` finds something.
    #[track_caller]
    pub fn run_until<T>(&self, check: impl FnMut() -> Option<T>) -> T {
        self.clock.advance_until(50 * MILLISECOND, check).expect("it never happened")
    }

    /// Waits, with the clock standing still, until `check` finds something.
    #[track_caller]
    pub fn await_without_time<T>(&self, check: impl FnMut() -> Option<T>) -> T {
        self.clock.advance_until(Duration::ZERO, check).expect("it never happened")
    }

    /// Runs the clock until `pending` is over.
    #[track_caller]
    pub fn run<T, E: From<Error>>(&self, mut pending: Pending<T, E>) -> Result<T, E> {
        self.run_until(|| pending.try_take())
    }

    #[track_caller]
    pub fn shut_down(&self) {
        self.vault.shutdown(PATIENCE).done();
    }

    /// The number under `key` in the plain store.
    #[track_caller]
    pub fn number(&self, key: &str) -> Option<i64> {
        self.store.get(key).done()
    }

    /// Locks `key` in the plain store.
    #[track_caller]
    pub fn lock(&self, key: &str, options: LockOptions) -> SessionLock {
        self.store.lock_with::<i64>(key, options).done().0
    }

    /// Joins, and waits for the load.
    #[track_caller]
    pub fn join(&self, player: impl Into<Player>) -> Session {
        let session = self.players.join(player);
        session.loaded().done();
        session
    }

    /// Ada joins while reads fail, and gets default data.
    #[track_caller]
    pub fn join_errored(&self) -> Session {
        self.inject(Fault::fail_before(Requests::Reads).times(ATTEMPTS));
        let session = self.players.join(ADA);
        assert_eq!(session.loaded().failure().kind(), ErrorKind::Unavailable);
        session
    }

    /// Takes Ada's record from whoever holds it.
    #[track_caller]
    pub fn seize_ada(&self) -> SessionLock {
        self.players.store().lock_with::<Save>(ADA_KEY, LockOptions::default().force()).done().0
    }

    /// The coins in Ada's last save.
    #[track_caller]
    pub fn saved_coins(&self) -> Option<u64> {
        self.players.store().get::<Save>(ADA_KEY).done().map(|save| save.coins)
    }

    /// Writes Ada's record while she is away.
    #[track_caller]
    pub fn store_coins(&self, coins: u64) {
        self.players.store().set(ADA_KEY, &Save { coins, ..Save::default() }).done();
    }

    /// Changes Ada's coins, and lets `time` pass, at whose end they are autosaved.
    #[track_caller]
    pub fn autosave(&self, ada: &Session, coins: u64, time: Duration) {
        ada.set(COINS, coins).unwrap();
        self.pass(time);
        assert_eq!(self.saved_coins(), Some(coins));
    }

    /// Compacts, and gives the numbers of the versions of `key` that are left.
    #[track_caller]
    pub fn kept(&self, store: &Store, key: &str) -> Vec<u64> {
        self.vault.compact().done();
        history(store, key).iter().map(KeyInfo::version).collect()
    }

    pub fn events(&self) -> Vec<EventKind> {
        self.players.events().map(|event| event.kind).collect()
    }
}

/// Fails at once on a key that is held.
pub fn no_wait() -> LockOptions {
    LockOptions::default().wait(Duration::ZERO)
}

/// The server that holds `key`.
#[track_caller]
pub fn holder(store: &Store, key: &str) -> Option<String> {
    store.lock_info(key).done().map(|lock| lock.holder)
}

/// The info of the value under `key`.
#[track_caller]
pub fn info(store: &Store, key: &str) -> KeyInfo {
    store.read(key, At::Latest).done().unwrap().info
}

/// Every version of `key`, oldest first.
pub fn history(store: &Store, key: &str) -> Vec<KeyInfo> {
    all_pages(100, |paging| store.list_versions(key, VersionQuery::default(), paging))
}

/// Follows a listing to its end, and checks that no page is short or needlessly empty.
pub fn all_pages<T: std::fmt::Debug>(
    size: usize,
    list: impl Fn(Paging) -> Pending<Page<T>>,
) -> Vec<T> {
    let (mut all, mut paging) = (Vec::new(), Some(Paging::first(size)));
    while let Some(next) = paging {
        let page = list(next).done();
        assert!(page.items.len() == size || (page.next.is_none() && page.items.len() < size));
        assert!(all.is_empty() || !page.items.is_empty());
        all.extend(page.items);
        paging = page.next;
    }
    all
}
