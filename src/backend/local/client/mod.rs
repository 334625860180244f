//! A process that reaches the vault through its owner.

mod connection;
mod find;
mod link;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

pub(super) use connection::Connection;
pub(super) use find::{Finder, Found};
pub(super) use link::{Link, Missed};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::presence::Presence;
use super::{Home, Shared};
use crate::backend::embedded::io_error;
use crate::backend::{Commit, IfMissing, Mutation};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Address;

/// How long requests wait for an owner before they fail, and are retried as any others.
const WAIT_FOR_OWNER: Duration = Duration::from_secs(3);

/// The leases that this process has taken out as a client.
#[derive(Default)]
pub(super) struct Presences(Mutex<HashMap<Address, Presence>>);

impl Presences {
    /// To be called before `commit` is sent.
    pub(super) fn follow(&self, home: &Home, commit: &Commit) -> Result<()> {
        for renewal in commit.writes.iter().filter(|write| write.is_renewal()) {
            if let Entry::Vacant(place) = self.0.lock().entry(renewal.address.clone()) {
                let shown = Presence::show(&home.directory, home.host.random.id(), renewal);
                place.insert(shown.map_err(|error| io_error("cannot take out a lease", &error))?);
            }
        }
        Ok(())
    }

    /// To be called once `commit` has been applied.
    pub(super) fn withdraw_ended(&self, commit: &Commit) {
        let ended =
            commit.writes.iter().filter(|write| matches!(write.mutation, Mutation::DeleteEntry));
        ended.filter_map(|write| self.0.lock().remove(&write.address)).for_each(Presence::withdraw);
    }

    pub(super) fn end_all(&self) {
        self.0.lock().clear();
    }
}

/// Carries the link's requests over one connection after another, until this process is the owner.
pub(super) async fn stay_connected(shared: Arc<Shared>, mut finder: Finder, first: Connection) {
    let mut next = Found::Owner(first);
    loop {
        match next {
            Found::Owner(connection) => {
                let error = connection.carry(&shared.link).await;
                tracing::info!(%error, "the connection to the vault's owner has ended");
                shared.link.fail_all(&Missed::Cut);
            }
            Found::Free(owner) => {
                tracing::info!("this process now owns the vault's directory");
                let _ = shared.owner.set(owner);
                return shared.link.end(Missed::NowOwner);
            }
        }
        next = reconnect(&shared, &mut finder).await;
    }
}

async fn reconnect(shared: &Shared, finder: &mut Finder) -> Found {
    let mut since = Instant::now();
    loop {
        let (error, pause) = match finder.look(&shared.home, IfMissing::Fail).await {
            Ok(found) => return found,
            Err(error) if error.kind() == ErrorKind::InUse => (error, find::LOOK_EVERY),
            // It may have cost a whole recovery to learn this.
            Err(error) => (error, WAIT_FOR_OWNER / 3),
        };
        if since.elapsed() >= WAIT_FOR_OWNER {
            tracing::warn!(%error, "the vault has no owner that answers");
            // Whatever it is, an operator may mend it, so final saves must go on trying.
            shared.link.fail_all(&Missed::Unsent(Error::new(ErrorKind::Unavailable, error)));
            since = Instant::now();
        }
        sleep(pause).await;
    }
}
