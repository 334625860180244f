//! Hands out commit ids, reusing lanes so that the backend has few to remember.

use parking_lot::Mutex;
use uuid::Uuid;

use crate::backend::CommitId;

pub(super) struct CommitIds {
    client: Uuid,
    lanes: Mutex<Lanes>,
}

#[derive(Default)]
struct Lanes {
    /// The last id used on each idle lane.
    idle: Vec<CommitId>,
    opened: u32,
}

/// An id whose lane is taken until this is dropped.
pub(super) struct Booked<'a> {
    ids: &'a CommitIds,
    pub(super) id: CommitId,
}

impl CommitIds {
    pub(super) fn new(client: Uuid) -> Self {
        Self { client, lanes: Mutex::default() }
    }

    pub(super) fn book(&self) -> Booked<'_> {
        let mut lanes = self.lanes.lock();
        let last = lanes.idle.pop().unwrap_or_else(|| {
            lanes.opened += 1;
            CommitId { client: self.client, lane: lanes.opened, sequence: 0 }
        });
        Booked { ids: self, id: CommitId { sequence: last.sequence + 1, ..last } }
    }
}

impl Drop for Booked<'_> {
    fn drop(&mut self) {
        self.ids.lanes.lock().idle.push(self.id);
    }
}
