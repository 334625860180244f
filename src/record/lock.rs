//! Lock metadata and its rules.
//!
//! Clocks only decide when a lock may be taken. Whether a write goes through rests on the
//! lock's id alone, and an id that has been replaced never comes back.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::address::{Address, Reserved};
use crate::host::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LockId(pub(crate) Uuid);

/// Names an open vault. While that vault renews its lease, all its locks stay live.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct LeaseId(pub(crate) Uuid);

impl LeaseId {
    pub(crate) fn address(self) -> Address {
        Reserved::Leases.address(&self.0.to_string())
    }

    /// Where a letter to the lease's vault goes.
    pub(crate) fn letter(self, key: &str) -> Address {
        Address::new(Reserved::Mail.address("").store(), &self.0.to_string(), key)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lock {
    pub(crate) id: LockId,
    pub(crate) holder: String,
    pub(crate) lease: LeaseId,
    /// The lock's own deadline, if its holder chose one.
    pub(crate) deadline: Option<Time>,
}

impl Lock {
    pub(crate) fn is_past_deadline(&self, now: Time) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= now)
    }
}

/// What a write requires of the key's lock.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum LockCondition {
    Any,
    Free,
    HeldBy(LockId),
}

impl LockCondition {
    pub(crate) fn admits(self, lock: Option<&Lock>) -> bool {
        match self {
            Self::Any => true,
            Self::Free => lock.is_none(),
            Self::HeldBy(id) => lock.is_some_and(|lock| lock.id == id),
        }
    }
}

/// What a write does to the key's lock.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum LockChange {
    Keep,
    Set(Box<Lock>),
    Clear,
}

impl LockChange {
    pub(crate) fn apply(&self, lock: &mut Option<Lock>) {
        match self {
            Self::Keep => {}
            Self::Set(new) => *lock = Some(Lock::clone(new)),
            Self::Clear => *lock = None,
        }
    }
}
