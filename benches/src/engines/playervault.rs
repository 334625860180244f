//! playervault, through its public API and with its default settings.

use std::hint::black_box;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use playervault::{At, Document, Draft, Path, Pending, Players, Session, Store, Vault};

use super::deployments::Deployment;
use super::{Door, Engine, Lobby, Shape, Version, key};
use crate::measure::Ticket;
use crate::records::{Change, Player, Step};

const STORE: &str = "PlayerData";

/// A game drains the events once a tick. This many operations stand for one.
const OPERATIONS_PER_TICK: usize = 64;

pub struct PlayerVault<D> {
    deployment: D,
    vault: Vault,
    store: Store,
}

impl<D: Deployment> Engine for PlayerVault<D> {
    const NAME: &str = D::NAME;

    type Input = Document;
    type Ticket = Pending<u64>;

    fn open(folder: &std::path::Path, _shape: Shape) -> Result<Self> {
        let (deployment, vault) = D::open(folder)?;
        let store = vault.store(STORE)?;
        Ok(Self { deployment, vault, store })
    }

    fn input(encoded: Bytes) -> Result<Document> {
        Ok(Document::from_msgpack(encoded)?)
    }

    fn save(&self, key: &str, input: Document) -> Pending<u64> {
        self.store.write(key, Draft::new(input))
    }

    fn read(&self, key: &str, version: Version) -> Result<Option<Bytes>> {
        let at = match version {
            Version::Latest => At::Latest,
            Version::Number(number) => At::Version(number),
        };
        let record = self.store.read(key, at).wait()?;
        Ok(record.map(|record| Bytes::copy_from_slice(record.value.as_msgpack())))
    }

    fn get<P: Player>(&self, key: &str, version: Version) -> impl Ticket + use<D, P> {
        Found(match version {
            Version::Latest => self.store.get::<P>(key),
            Version::Number(number) => self.store.get_version(key, number),
        })
    }

    fn updates<P: Player>(&self, players: usize) -> Result<impl Lobby<P>> {
        Ok(Updates { store: self.store.clone(), keys: (0..players).map(key).collect() })
    }

    fn door<P: Player>(&self) -> Result<impl Door<P>> {
        Ok(Players::builder(&self.vault, STORE).build()?)
    }

    fn join<P: Player>(&self, stored: &[P]) -> Result<impl Lobby<P>> {
        let players = Players::builder(&self.vault, STORE).build()?;
        let sessions: Vec<_> = (0..stored.len() as u64).map(|id| players.join(id)).collect();
        for session in &sessions {
            session.loaded().wait()?;
        }
        Ok(Sessions { players, sessions, operations: 0 })
    }

    fn close(self) -> Result<()> {
        self.vault.shutdown(Duration::from_secs(30)).wait()?;
        self.deployment.stop()
    }

    fn stored_bytes(folder: &std::path::Path) -> Result<u64> {
        D::stored_bytes(folder)
    }

    fn discard(folder: &std::path::Path) -> Result<()> {
        D::discard(folder)
    }
}

struct Sessions {
    players: Players,
    sessions: Vec<Session>,
    operations: usize,
}

impl<P: Player> Lobby<P> for Sessions {
    type Ticket = Pending<()>;

    fn play(&mut self, player: usize, changes: &[P::Change; 3]) -> Result<Pending<()>> {
        self.operations += 1;
        if self.operations.is_multiple_of(OPERATIONS_PER_TICK) {
            for _event in self.players.events() {}
        }
        let session = &self.sessions[player];
        for change in changes {
            session.set(path(&change.path()), change.value())?;
        }
        Ok(session.save())
    }

    fn leave(self) -> Result<()> {
        let leaving: Vec<_> = self.sessions.into_iter().map(|session| session.leave()).collect();
        for pending in leaving {
            pending.wait()?;
        }
        Ok(())
    }
}

struct Updates {
    store: Store,
    keys: Vec<String>,
}

impl<P: Player> Lobby<P> for Updates {
    type Ticket = Found<P>;

    fn play(&mut self, player: usize, changes: &[P::Change; 3]) -> Result<Found<P>> {
        let changes = changes.clone();
        Ok(Found(self.store.update(&self.keys[player], move |mut state: Option<P>| {
            state.iter_mut().for_each(|state| state.take_turn(&changes));
            state
        })))
    }
}

impl<P: Player> Door<P> for Players {
    type Entering = Session;
    type Leaving = Pending<()>;

    fn enter(&self, player: usize) -> Result<Session> {
        Ok(self.join(player))
    }

    fn look_and_leave(&self, session: Session, field: &P::Change) -> Result<Pending<()>> {
        session.loaded().wait()?;
        black_box(session.get::<f64>(path(&field.path()))?.context("the field is missing")?);
        for _event in self.events() {}
        Ok(session.leave())
    }
}

struct Found<P>(Pending<Option<P>>);

impl<P> Ticket for Found<P> {
    fn wait(self) -> Result<()> {
        black_box(self.0.wait()?).map(drop).context("the record is missing")
    }
}

fn path(steps: &[Step]) -> Path {
    steps.iter().fold(Path::root(), |path, step| match step {
        Step::Key(key) => path.key(key),
        Step::Index(index) => path.index(*index),
    })
}

impl<T: Send + 'static> Ticket for Pending<T> {
    fn wait(self) -> Result<()> {
        Pending::wait(self)?;
        Ok(())
    }
}
