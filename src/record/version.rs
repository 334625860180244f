//! What is known about one version, and how the next one follows from it.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Address, Causes, Job, LedgerPosition, Traded, UserId};
use crate::error::Result;
use crate::host::Time;
use crate::value::{Document, Limits};

/// Picks one version of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum At {
    /// The newest.
    Latest,
    /// The one with this number. A key's versions count from 1.
    Version(u64),
    /// The one that was current at this moment, or if that was thinned, the nearest before it.
    Time(Time),
}

/// Who made an operator's change, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AdminNote {
    /// A person's or a script's name.
    pub actor: String,
    /// Their explanation, if they gave one.
    pub reason: Option<String>,
}

impl AdminNote {
    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        limits.check_name("the actor", &self.actor)?;
        limits.check_metadata("the reason", self.reason.as_ref().map_or(0, String::len))
    }
}

/// Everything about a version but its value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct VersionInfo {
    pub(crate) number: u64,
    pub(crate) time: Time,
    pub(crate) created: Time,
    /// Encoded size of the value, or `None` for a tombstone.
    pub(crate) size: Option<u32>,
    pub(crate) causes: Causes,
    /// An encoded map, or empty.
    pub(crate) metadata: Bytes,
    pub(crate) user_ids: Vec<UserId>,
    pub(crate) schema: u32,
    pub(crate) ledger: LedgerPosition,
    pub(crate) admin: Option<Box<AdminNote>>,
    /// The other keys that the same transaction wrote.
    pub(crate) linked: Vec<Address>,
    pub(crate) trade: Option<Box<Traded>>,
    pub(crate) job: Option<Box<Job>>,
    /// For a whole restore, the number of the version that it brings back, or 0 for none.
    pub(crate) restores: Option<u64>,
    /// Pins are stored with the key, and filled in here when a version is read.
    #[serde(skip)]
    pub(crate) is_pinned: bool,
}

/// What a write says about the version that it makes. `None` keeps what the key has.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Annotations {
    pub(crate) causes: Causes,
    pub(crate) metadata: Option<Bytes>,
    pub(crate) user_ids: Option<Vec<UserId>>,
    pub(crate) schema: Option<u32>,
    pub(crate) ledger: Option<LedgerPosition>,
    pub(crate) admin: Option<Box<AdminNote>>,
    pub(crate) linked: Vec<Address>,
    pub(crate) trade: Option<Box<Traded>>,
    pub(crate) job: Option<Box<Job>>,
    pub(crate) restores: Option<u64>,
}

impl VersionInfo {
    /// Whether taking back this version alone could make or destroy something.
    pub(crate) fn has_partners(&self) -> bool {
        !self.linked.is_empty() || !self.gifts().is_empty()
    }

    pub(crate) fn gifts(&self) -> &[String] {
        self.trade.as_ref().map_or(&[], |trade| &trade.gifts)
    }

    pub(crate) fn is_by(&self, job: &Job) -> bool {
        self.job.as_ref().is_some_and(|own| own.id == job.id)
    }
}

impl Annotations {
    pub(crate) fn caused_by(causes: impl Into<Causes>) -> Self {
        Self { causes: causes.into(), ..Self::default() }
    }

    /// The version after `previous`. A `size` of `None` makes a tombstone.
    ///
    /// A key that was removed starts afresh, except for its ledger position: otherwise removing
    /// a player would deliver all their purchases again.
    pub(crate) fn follow(
        &self,
        previous: Option<&VersionInfo>,
        time: Time,
        size: Option<u32>,
    ) -> VersionInfo {
        fn or_kept<T: Clone + Default>(new: &Option<T>, old: Option<&T>) -> T {
            new.as_ref().or(old).cloned().unwrap_or_default()
        }
        let live = previous.filter(|previous| previous.size.is_some());
        VersionInfo {
            number: previous.map_or(1, |previous| previous.number.saturating_add(1)),
            time,
            created: live.map_or(time, |live| live.created),
            size,
            causes: self.causes,
            metadata: or_kept(&self.metadata, live.map(|live| &live.metadata)),
            user_ids: or_kept(&self.user_ids, live.map(|live| &live.user_ids)),
            schema: or_kept(&self.schema, live.map(|live| &live.schema)),
            ledger: or_kept(&self.ledger, previous.map(|previous| &previous.ledger)),
            admin: self.admin.clone(),
            linked: self.linked.clone(),
            trade: self.trade.clone(),
            job: self.job.clone(),
            restores: self.restores,
            is_pinned: false,
        }
    }
}

/// Describes one version of a key.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyInfo(pub(crate) VersionInfo);

impl KeyInfo {
    /// The version's number. A key's versions count from 1.
    pub fn version(&self) -> u64 {
        self.0.number
    }

    /// When this version was written. Always later than the version before it.
    pub fn updated(&self) -> Time {
        self.0.time
    }

    /// When the key was first written, or written again after a removal.
    pub fn created(&self) -> Time {
        self.0.created
    }

    /// Whether this version is the tombstone of a removal.
    pub fn is_deleted(&self) -> bool {
        self.0.size.is_none()
    }

    /// Whether retention leaves this version alone. See [`Store::pin`](crate::Store::pin).
    pub fn is_pinned(&self) -> bool {
        self.0.is_pinned
    }

    /// Encoded size of the value in bytes, and 0 for a tombstone.
    pub fn size(&self) -> u64 {
        self.0.size.unwrap_or(0).into()
    }

    /// Why it was written.
    pub fn causes(&self) -> Causes {
        self.0.causes
    }

    /// Your metadata, if any is set. It is always a map.
    pub fn metadata(&self) -> Option<Document> {
        (!self.0.metadata.is_empty()).then(|| Document::trusted(self.0.metadata.clone()))
    }

    /// The users whose data this is.
    pub fn user_ids(&self) -> &[UserId] {
        &self.0.user_ids
    }

    /// The schema number of the value, which is 0 unless one was set.
    pub fn schema(&self) -> u32 {
        self.0.schema
    }

    /// Who wrote it and why, if it was an operator.
    pub fn admin(&self) -> Option<&AdminNote> {
        self.0.admin.as_deref()
    }

    /// The [id](crate::Trade::id) of the trade that made it.
    pub fn trade(&self) -> Option<Uuid> {
        self.0.trade.as_ref().map(|trade| trade.id)
    }

    /// The ids of the gifts that were [sent](crate::Transaction::send_gift) in its commit.
    pub fn gifts(&self) -> &[String] {
        self.0.gifts()
    }

    /// The store, scope and key of each other record that the same trade or transform wrote.
    /// `None` stands for one that has been erased since.
    pub fn linked(&self) -> impl Iterator<Item = Option<(&str, &str, &str)>> {
        let links = self.0.linked.iter();
        links.map(|key| (!key.is_erased()).then(|| (key.store(), key.scope(), key.key())))
    }
}
