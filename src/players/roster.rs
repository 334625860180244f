//! What the sessions of one store share: the game's rules, the events, and who is here.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::events::Events;
use super::privacy::Privacy;
use super::session::SessionState;
use super::{Receipt, Transaction, WhenLocked};
use crate::error::Result;
use crate::record::Address;
use crate::store::locks::{Letter, Recipient};
use crate::store::requests::Client;
use crate::store::{LockOptions, Metrics, Participant, Pending, Report};
use crate::value::Document;
use crate::value::defaults::Defaults;

type Validator = Box<dyn Fn(&Document) -> Result<()> + Send + Sync>;
type Migration = Box<dyn Fn(&mut Transaction<'_>) -> Result<()> + Send + Sync>;
pub(super) type Handler = Box<dyn Fn(&mut Transaction<'_>, &Receipt) -> Result<()> + Send + Sync>;

pub(super) struct Rules {
    pub(super) defaults: Defaults,
    pub(super) validator: Option<Validator>,
    pub(super) products: HashMap<String, Handler>,
    pub(super) refunds: HashMap<String, Handler>,
    pub(super) migrations: BTreeMap<u32, Migration>,
    pub(super) privacy: Arc<Privacy>,
    pub(super) when_locked: WhenLocked,
    pub(super) handover_grace: Duration,
    pub(super) autosave: Duration,
    pub(super) locking: LockOptions,
}

type Sessions = SmallVec<[Arc<SessionState>; 1]>;

pub(super) struct Roster {
    pub(super) client: Arc<Client>,
    pub(super) store: String,
    pub(super) rules: Rules,
    pub(super) events: Events,
    /// The sessions that have not ended, oldest first. A player who rejoins quickly has several.
    sessions: Mutex<foldhash::HashMap<Address, Sessions>>,
}

impl Roster {
    pub(super) fn new(client: Arc<Client>, store: String, rules: Rules) -> Self {
        Self { client, store, rules, events: Events::default(), sessions: Mutex::default() }
    }

    pub(super) fn add(&self, session: &Arc<SessionState>) {
        self.sessions.lock().entry(session.address.clone()).or_default().push(session.clone());
    }

    pub(super) fn remove(&self, session: &SessionState) {
        let mut sessions = self.sessions.lock();
        let Some(others) = sessions.get_mut(&session.address) else { return };
        others.retain(|other| other.id != session.id);
        if others.is_empty() {
            sessions.remove(&session.address);
        }
    }

    pub(super) fn sessions_of(&self, address: &Address) -> Sessions {
        self.sessions.lock().get(address).cloned().unwrap_or_default()
    }

    pub(super) fn sessions_where(
        &self,
        wanted: impl Fn(&SessionState) -> bool,
    ) -> Vec<Arc<SessionState>> {
        let mut sessions: Vec<_> = self
            .sessions
            .lock()
            .values()
            .flatten()
            .filter(|session| wanted(session))
            .cloned()
            .collect();
        // The map's order differs from run to run, and a simulation must not.
        sessions.sort_unstable_by_key(|session| session.id);
        sessions
    }
}

impl Recipient for Roster {
    fn receive(&self, about: &Address, letter: &Letter) -> bool {
        let sessions = self.sessions_of(about);
        for session in sessions.iter().filter(|session| !session.status().frozen) {
            match letter {
                Letter::Release { lock, to, joined } => session.release(*lock, to.clone(), *joined),
                Letter::Look => session.catch_up(),
                Letter::Amend(envelope, amendment) => session.amend(*envelope, amendment.clone()),
                Letter::Answer(..) => {}
            }
        }
        !sessions.is_empty()
    }
}

impl Participant for Roster {
    fn save_all(&self) -> Vec<Pending<()>> {
        self.sessions_where(SessionState::has_unsaved_changes)
            .iter()
            .map(SessionState::save_now)
            .collect()
    }

    fn count_in(&self, metrics: &mut Metrics) {
        let now = self.client.host.clock.uptime();
        for session in self.sessions.lock().values().flatten() {
            metrics.sessions += 1;
            if let Some(age) = session.unsaved_for(now) {
                metrics.unsaved_sessions += 1;
                metrics.oldest_unsaved = metrics.oldest_unsaved.max(age);
            }
        }
    }

    fn begin_shutdown(&self) -> Report {
        let sessions = self.sessions_where(|_| true);
        sessions.iter().for_each(SessionState::begin_leave);
        Box::new(move || sessions.iter().filter_map(|session| session.cut_off()).collect())
    }
}
