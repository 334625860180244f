//! The server's side of replication: one session's data as messages for one client.

use std::collections::HashSet;
use std::mem;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use uuid::Uuid;

use super::data::Data;
use super::state::{Load, SessionState};
use crate::error::{Error, ErrorKind};
use crate::host::Time;
use crate::replication::Trouble;
use crate::replication::message::{Body, Health, Message, Step};
use crate::replication::order::{Moment, Place};
use crate::value::hidden::Hidden;
use crate::value::{Change, Document};

/// Past this much waiting, a snapshot takes the changes' place.
const BACKLOG_BYTES: usize = 256 << 10;

/// A session's data for one client's [`Mirror`](crate::Mirror), as bytes for any netcode: first a
/// snapshot, and then what has changed. Private paths are in neither.
///
/// It does not keep the player in the game. If it is not polled, its memory stays bounded.
pub struct Feed {
    session: Arc<SessionState>,
    backlog: Arc<Mutex<Backlog>>,
    id: u64,
    started: Moment,
    sent: u64,
    /// What the last message said, and what it hid.
    told: Option<(Health, Arc<Hidden>)>,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// `None` while a snapshot is due.
    changes: Option<Vec<Change>>,
    bytes: usize,
    /// The data at the session's end, for a snapshot after that.
    last: Option<Document>,
}

/// A session's feeds. They are told of changes while its data is held.
#[derive(Default)]
pub(super) struct Feeds {
    backlogs: Mutex<Vec<Weak<Mutex<Backlog>>>>,
    locked: Mutex<Option<Moment>>,
}

impl Feeds {
    pub(super) fn tell(&self, changes: &[Change]) {
        let weigh = |change: &Change| {
            let values = change.old.iter().chain(&change.new).map(|value| value.as_msgpack().len());
            size_of::<Change>() + change.path.as_str().len() + values.sum::<usize>()
        };
        let bytes: usize = changes.iter().map(weigh).sum();
        self.each(|backlog| {
            backlog.bytes = backlog.bytes.saturating_add(bytes);
            match &mut backlog.changes {
                Some(waiting) if backlog.bytes <= BACKLOG_BYTES => {
                    waiting.extend_from_slice(changes)
                }
                waiting => *waiting = None,
            }
        });
    }

    pub(super) fn restart(&self) {
        self.each(|backlog| backlog.changes = None);
    }

    /// `time` is that of the commit which took the lock for the data that is about to be loaded.
    pub(super) fn note_lock(&self, time: Time) {
        *self.locked.lock() = Some(Moment::at(time));
    }

    /// Call it before the session drops its data.
    pub(super) fn keep_last(&self, data: &Data) {
        let mut last = None;
        self.each(|backlog| {
            backlog.last = Some(last.get_or_insert_with(|| data.tree.document()).clone());
        });
    }

    fn each(&self, mut change: impl FnMut(&mut Backlog)) {
        self.backlogs.lock().retain(|backlog| {
            backlog.upgrade().map(|backlog| change(&mut backlog.lock())).is_some()
        });
    }
}

impl Feed {
    pub(super) fn new(session: &Arc<SessionState>) -> Self {
        let backlog = Arc::default();
        session.feeds.backlogs.lock().push(Arc::downgrade(&backlog));
        let (id, started) = (short(session.roster.client.host.random.id()), session.now());
        Self { session: session.clone(), backlog, id, started, sent: 0, told: None }
    }

    /// The next message, with all that has changed since the last, or `None` if there is nothing to
    /// say. Call it every tick in which the client's connection has room, and send what it returns.
    #[must_use = "the client needs every message"]
    pub fn poll(&mut self) -> Option<Vec<u8>> {
        // Before the changes, so that no save and no end is told ahead of what it covers.
        let health = self.session.health()?;
        let waiting = {
            let mut backlog = self.backlog.lock();
            backlog.bytes = 0;
            backlog.changes.as_mut().map(mem::take)
        };
        // After the changes, so that it has every path that was marked before one of them was made.
        let hidden = self.session.roster.rules.privacy.hidden();
        let same_view = self.told.as_ref().filter(|(_, told)| Arc::ptr_eq(told, &hidden));
        let is_old_news = same_view.is_some_and(|(told, _)| *told == health);
        let (health, hidden, body) = match waiting.filter(|_| same_view.is_some()) {
            Some(changes) => {
                let public = changes.into_iter().filter_map(|change| hidden.public_change(change));
                let steps = merged(public.collect());
                if steps.is_empty() && is_old_news {
                    return None;
                }
                (health, hidden, Body::Patch(steps))
            }
            None => self.snapshot().or_else(|| {
                (health.has_ended && !is_old_news).then_some((health, hidden, Body::Nothing))
            })?,
        };
        (self.sent, self.told) = (self.sent + 1, Some((health, hidden)));
        Some(Message { feed: self.id, number: self.sent, health, body }.encode())
    }

    /// Makes the next message a snapshot, which also brings a mirror back from another feed, unless
    /// that is of a later session of the same player. Call it when the mirror reports a gap.
    pub fn restart(&mut self) {
        self.told = None;
        if self.session.status().end.is_none() {
            self.started = self.session.now();
        }
    }

    /// `None` if there is no data to be had now.
    fn snapshot(&self) -> Option<(Health, Arc<Hidden>, Body)> {
        let session = &*self.session;
        self.backlog.lock().changes = None;
        // A load may have finished meanwhile, so the health and the private paths are read anew.
        let begin_with = |value: Document| {
            let health = session.health()?;
            let mut backlog = self.backlog.lock();
            (backlog.changes, backlog.bytes) = (Some(Vec::new()), 0);
            Some((health, session.roster.rules.privacy.hidden(), value))
        };
        let live = session.with_data(|data| {
            data.tree.spell_out_changes();
            begin_with(data.tree.document())
        });
        let (health, hidden, value) = live.unwrap_or_else(|_| {
            let last = self.backlog.lock().last.clone();
            begin_with(last?)
        })?;
        let place = Place {
            vault: short(session.roster.client.lease.id.0),
            record: crc32fast::hash(session.address.as_str().as_bytes()),
            locked: session.feeds.locked.lock().filter(|_| health.load_error.is_none()),
            started: self.started,
        };
        let body = Body::Snapshot(place, hidden.public_part(&value).to_bytes());
        Some((health, hidden, body))
    }
}

impl SessionState {
    fn now(&self) -> Moment {
        Moment::at(self.roster.client.backend.now())
    }

    /// `None` while the load runs.
    fn health(&self) -> Option<Health> {
        let trouble = |error: &Error| match error.kind() {
            ErrorKind::SessionLocked | ErrorKind::LockLost => Trouble::SessionLocked,
            _ => Trouble::StoreError,
        };
        let status = self.status();
        let has_ended = status.end.is_some();
        let load_error = match &status.load {
            Load::Running if !has_ended => return None,
            Load::Running | Load::Done => None,
            Load::Failed(error) => Some(trouble(error)),
        };
        let save_error =
            status.end.as_ref().and_then(|end| end.as_ref().err()).or(status.save_error.as_ref());
        let saved_version = self.saved_version.load(Ordering::Acquire);
        Some(Health { load_error, save_error: save_error.map(trouble), saved_version, has_ended })
    }
}

fn short(id: Uuid) -> u64 {
    let (high, low) = id.as_u64_pair();
    high ^ low
}

/// Leaves out each change that a later one overwrites.
fn merged(changes: Vec<Change>) -> Vec<Step> {
    let (mut overwritten, mut steps) = (HashSet::<&str>::new(), Vec::new());
    for Change { path, old, new } in changes.iter().rev() {
        let (path, is_replaced) = (path.as_str(), old.is_some() && new.is_some());
        let parents = path.match_indices('/').map(|(end, _)| &path[..end]);
        let mut around =
            parents.chain((!path.is_empty()).then_some("")).chain(is_replaced.then_some(path));
        if around.any(|path| overwritten.contains(path)) {
            continue;
        }
        if is_replaced {
            overwritten.insert(path);
        } else {
            // Before this, the same paths may have led to other elements.
            overwritten.clear();
        }
        let new = new.as_ref().map(|new| new.to_bytes());
        steps.push(Step { path: path.into(), new, is_added: old.is_none() });
    }
    steps.reverse();
    steps
}

impl std::fmt::Debug for Feed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Feed").field("player", &self.session.player).finish_non_exhaustive()
    }
}
