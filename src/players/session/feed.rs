//! The server's side of replication: one session's data as messages for one client.

use std::collections::HashSet;
use std::mem;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::state::{Load, SessionState};
use crate::error::{Error, ErrorKind};
use crate::replication::Trouble;
use crate::replication::message::{Health, Message, Step};
use crate::value::Change;
use crate::value::hidden::Hidden;

/// Past this much waiting, a snapshot takes the changes' place.
const BACKLOG_BYTES: usize = 256 << 10;

/// A session's data for one client's [`Mirror`](crate::Mirror), as bytes for any netcode: first a
/// snapshot, and then what has changed. Private paths are in neither.
///
/// It does not keep the player in the game. If it is not polled, its memory stays bounded.
pub struct Feed {
    session: Arc<SessionState>,
    backlog: Arc<Mutex<Backlog>>,
    id: u32,
    sent: u64,
    /// What the last message said, and what it hid.
    told: Option<(Health, Arc<Hidden>)>,
}

#[derive(Default)]
pub(super) struct Backlog {
    /// `None` while a snapshot is due.
    changes: Option<Vec<Change>>,
    bytes: usize,
}

/// A session's feeds. They are told of changes while its data is held.
#[derive(Default)]
pub(super) struct Feeds(Mutex<Vec<Weak<Mutex<Backlog>>>>);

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

    fn each(&self, change: impl Fn(&mut Backlog)) {
        self.0.lock().retain(|backlog| {
            backlog.upgrade().map(|backlog| change(&mut backlog.lock())).is_some()
        });
    }
}

impl Feed {
    pub(super) fn new(session: &Arc<SessionState>) -> Self {
        let backlog = Arc::default();
        session.feeds.0.lock().push(Arc::downgrade(&backlog));
        let id = session.roster.client.host.random.number();
        Self { session: session.clone(), backlog, id, sent: 0, told: None }
    }

    /// The next message, with all that has changed since the last, or `None` if there is nothing to
    /// say. Call it every tick in which the client's connection has room, and send what it returns.
    #[must_use = "the client needs every message"]
    pub fn poll(&mut self) -> Option<Vec<u8>> {
        let session = &*self.session;
        let (health, privacy) = (session.health()?, &session.roster.rules.privacy);
        let waiting = {
            let mut backlog = self.backlog.lock();
            backlog.bytes = 0;
            backlog.changes.as_mut().map(mem::take)
        };
        // After the changes, so that it has every path that was marked before one of them was made.
        let hidden = privacy.hidden();
        let same_view = self.told.as_ref().filter(|(_, told)| Arc::ptr_eq(told, &hidden));
        let (health, hidden, snapshot, steps) = match waiting.filter(|_| same_view.is_some()) {
            Some(changes) => {
                let public = changes.into_iter().filter_map(|change| hidden.public_change(change));
                let steps = merged(public.collect());
                if steps.is_empty() && same_view.is_some_and(|(told, _)| *told == health) {
                    return None;
                }
                (health, hidden, None, steps)
            }
            None => {
                self.backlog.lock().changes = None;
                // A load may have finished meanwhile, and have brought further private paths.
                let snapshot = session.with_data(|data| {
                    data.tree.spell_out_changes();
                    *self.backlog.lock() = Backlog { changes: Some(Vec::new()), bytes: 0 };
                    Some((session.health()?, privacy.hidden(), data.tree.document()))
                });
                match (snapshot, &self.told) {
                    (Ok(Some((health, hidden, value))), _) => {
                        let public = hidden.public_part(&value).bytes().clone();
                        (health, hidden, Some(public), Vec::new())
                    }
                    // The data is gone with the session, but the client can still hear why.
                    (_, Some((told, hid))) if *told != health && session.status().end.is_some() => {
                        (health, hid.clone(), None, Vec::new())
                    }
                    _ => return None,
                }
            }
        };
        (self.sent, self.told) = (self.sent + 1, Some((health, hidden)));
        Some(Message { feed: self.id, number: self.sent, health, snapshot, steps }.encode())
    }

    /// Makes the next message a snapshot. Call it when the mirror reports a gap.
    pub fn restart(&mut self) {
        self.told = None;
    }
}

impl SessionState {
    /// `None` while the load runs.
    fn health(&self) -> Option<Health> {
        let trouble = |error: &Error| match error.kind() {
            ErrorKind::SessionLocked | ErrorKind::LockLost => Trouble::SessionLocked,
            _ => Trouble::StoreError,
        };
        let status = self.status();
        let load_error = match &status.load {
            Load::Running => return None,
            Load::Done => None,
            Load::Failed(error) => Some(trouble(error)),
        };
        let save_error =
            status.end.as_ref().and_then(|end| end.as_ref().err()).or(status.save_error.as_ref());
        let saved_version = self.saved_version.load(Ordering::Acquire);
        Some(Health { load_error, save_error: save_error.map(trouble), saved_version })
    }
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
        let new = new.as_ref().map(|new| new.bytes().clone());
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
