//! Runs one test on each backend, and opens the storage of the one whose turn it is.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use playervault::testing::{FaultyBackend, ManualClock};
use playervault::{Location, Vault};
use tempfile::TempDir;

#[cfg(feature = "postgres")]
#[path = "../../common/postgres.rs"]
mod cluster;

/// Write `#[apply(on_every_backend)]` in place of `#[test]` to get `name::embedded`, `name::socket`
/// and `name::postgres`. A plain `#[test]` is on the embedded backend.
macro_rules! on_every_backend {
    ($(#[$attribute:meta])* fn $name:ident() $body:block) => {
        $(#[$attribute])*
        fn $name() $body

        mod $name {
            use $crate::support::Backend;

            #[test]
            fn embedded() {
                Backend::Embedded.run(super::$name);
            }

            #[test]
            fn socket() {
                Backend::Socket.run(super::$name);
            }

            #[cfg(feature = "postgres")]
            #[test]
            #[ignore = "needs PostgreSQL"]
            fn postgres() {
                Backend::Postgres.run(super::$name);
            }
        }
    };
}
pub(crate) use on_every_backend;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    /// The servers share one engine.
    Embedded,
    /// Each server is a client of an owner that runs no game.
    Socket,
    /// Each server has connections of its own.
    #[cfg(feature = "postgres")]
    Postgres,
}

thread_local! {
    static CURRENT: Cell<Backend> = const { Cell::new(Backend::Embedded) };
}

impl Backend {
    /// Only the test's own thread knows it, so start servers there.
    pub fn current() -> Self {
        CURRENT.get()
    }

    pub fn run(self, test: fn()) {
        #[cfg(feature = "postgres")]
        let _seat = (self == Self::Postgres).then(seats::Seat::take);
        let outer = CURRENT.replace(self);
        test();
        CURRENT.set(outer);
    }

    pub fn is_directory(self) -> bool {
        matches!(self, Self::Embedded | Self::Socket)
    }
}

/// Where a vault's data stays while nobody has it open.
#[derive(Clone)]
pub enum Place {
    Directory(Arc<TempDir>),
    #[cfg(feature = "postgres")]
    Schema(String),
}

impl Place {
    pub fn fresh() -> Self {
        match Backend::current() {
            Backend::Embedded | Backend::Socket => tempfile::tempdir().unwrap().into(),
            #[cfg(feature = "postgres")]
            Backend::Postgres => Self::Schema(cluster::fresh_url()),
        }
    }

    pub fn location(&self) -> Location {
        match self {
            Self::Directory(directory) => directory.path().into(),
            #[cfg(feature = "postgres")]
            Self::Schema(url) => url.into(),
        }
    }

    #[track_caller]
    pub fn path(&self) -> &Path {
        match self {
            Self::Directory(directory) => directory.path(),
            #[cfg(feature = "postgres")]
            Self::Schema(_) => panic!("a vault in PostgreSQL has no files"),
        }
    }
}

impl From<TempDir> for Place {
    fn from(directory: TempDir) -> Self {
        Self::Directory(Arc::new(directory))
    }
}

/// Each call opens the same fresh vault as a game does: on the real clock, with nothing in between.
pub fn fresh_opener() -> impl Fn() -> Vault {
    let place = Place::fresh();
    let owner = (Backend::current() == Backend::Socket).then(|| Vault::open(place.path()).unwrap());
    // A tuple drops in order, so the owner closes before its directory is removed.
    let kept = (owner, place);
    move || match &kept {
        (_, Place::Directory(directory)) => Vault::open(directory.path()).unwrap(),
        #[cfg(feature = "postgres")]
        (_, Place::Schema(url)) => Vault::open(url).unwrap(),
    }
}

/// A place that is open. It closes when its last server is gone.
pub(super) struct Storage {
    /// Before the place, so that the engine closes before its directory is removed.
    owner: Option<FaultyBackend>,
    pub(super) backend: Backend,
    pub(super) place: Place,
    pub(super) clock: ManualClock,
}

impl Storage {
    pub(super) fn open(place: Place, clock: ManualClock) -> Self {
        let backend = match (&place, Backend::current()) {
            // A backup of PostgreSQL is a directory.
            (Place::Directory(_), current) if !current.is_directory() => Backend::Embedded,
            (_, current) => current,
        };
        let own = || FaultyBackend::with_clock(place.path(), &clock).unwrap();
        Self { owner: backend.is_directory().then(own), backend, place, clock }
    }

    /// A connection for one more server.
    pub(super) fn connect(&self) -> FaultyBackend {
        match (&self.place, &self.owner) {
            (_, Some(owner)) if self.backend == Backend::Embedded => owner.another_connection(),
            (Place::Directory(directory), _) => {
                FaultyBackend::with_clock(directory.path(), &self.clock).unwrap()
            }
            #[cfg(feature = "postgres")]
            (Place::Schema(url), _) => FaultyBackend::with_clock(url, &self.clock).unwrap(),
        }
    }
}

/// Bounds the tests that use the cluster at once, however many threads the harness has.
#[cfg(feature = "postgres")]
mod seats {
    use std::sync::{Condvar, Mutex};

    /// A test has up to three servers, of up to ten connections each, and the cluster allows 200.
    static FREE: Mutex<usize> = Mutex::new(6);
    static FREED: Condvar = Condvar::new();

    pub struct Seat(());

    impl Seat {
        pub fn take() -> Self {
            *FREED.wait_while(FREE.lock().unwrap(), |free| *free == 0).unwrap() -= 1;
            Self(())
        }
    }

    impl Drop for Seat {
        fn drop(&mut self) {
            *FREE.lock().unwrap() += 1;
            FREED.notify_one();
        }
    }
}
