//! Takes the directory, or finds the process that has it.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::super::Home;
use super::super::owner::Owner;
use super::super::residence::Residence;
use super::super::socket::is_root_in_a_users;
use super::super::wire::Hello;
use super::Connection;
use crate::backend::{IfMissing, OpenOptions};
use crate::error::{Error, ErrorKind, Result};

pub(super) const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A resident owner is out of reach for a moment as it dies or is replaced.
const RESIDENT_MUST_ANSWER: Duration = Duration::from_millis(300);
const WARN_EVERY: Duration = Duration::from_secs(10);

pub(in super::super) enum Found {
    /// Nobody had it, and this process does now.
    Free(Owner),
    Owner(Connection),
}

pub(in super::super) struct Finder {
    client: Uuid,
    attempts: u64,
}

impl Finder {
    pub(in super::super) fn new(home: &Home) -> Self {
        Self { client: home.host.random.id(), attempts: 0 }
    }

    /// Looks until it finds a way in, or until waiting is of no use.
    pub(in super::super) async fn at_open(
        &mut self,
        home: &Home,
        if_missing: IfMissing,
    ) -> Result<Found> {
        let (started, mut warned, mut shut_out_since) = (Instant::now(), Instant::now(), None);
        loop {
            let error = match self.look(home, if_missing).await {
                Err(error) if error.kind() == ErrorKind::InUse => error,
                outcome => return outcome,
            };
            let is_resident = Residence::is_taken(&home.directory);
            shut_out_since = is_resident.then(|| shut_out_since.unwrap_or_else(Instant::now));
            if shut_out_since.is_some_and(|since| since.elapsed() >= RESIDENT_MUST_ANSWER) {
                return Err(error);
            }
            let OpenOptions { role, wait_for_owner, .. } = home.options;
            if !role.may_own() && !is_resident && started.elapsed() >= wait_for_owner {
                return Err(Error::new(ErrorKind::Unavailable, error));
            }
            if warned.elapsed() >= WARN_EVERY {
                tracing::warn!(%error, "waiting for the vault");
                warned = Instant::now();
            }
            sleep(LOOK_EVERY).await;
        }
    }

    /// `InUse` if it may be worth looking again.
    pub(super) async fn look(&mut self, home: &Home, if_missing: IfMissing) -> Result<Found> {
        let role = home.options.role;
        let is_root = role.is_an_operators() && is_root_in_a_users(&home.directory);
        if role.may_own() && !is_root {
            match Owner::take_over(home, if_missing).await {
                Err(error) if error.kind() == ErrorKind::InUse && role.uses_the_socket() => {}
                outcome => return outcome.map(Found::Free),
            }
        }
        self.attempts += 1;
        let opened =
            Connection::open(&home.directory, Hello::new(self.client, self.attempts)).await;
        if is_root && opened.is_err() && !Residence::is_taken(&home.directory) {
            return Err(Error::invalid(
                "it belongs to another user, who is not serving it; run this as that user, not as root",
            ));
        }
        let who = match role.may_own() || Residence::is_taken(&home.directory) {
            true => "it is in use by a process that does not answer on its socket",
            false => "it has no owner that answers on its socket",
        };
        let unanswered = |error| Error::new(ErrorKind::InUse, format_args!("{who}: {error}"));
        opened.map_err(unanswered).flatten().map(Found::Owner)
    }
}
