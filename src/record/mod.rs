//! What a record is, and the pure rules that every backend applies to one.
//!
//! Most types here that derive `Serialize` are stored. `Barriers`, `Retention` and what they hold are in
//! MessagePack, so the names of their fields and variants are part of the format. For the others, in
//! postcard, the order and number of fields and variants are.

mod address;
mod ageing;
mod barrier;
mod cause;
mod key_set;
mod lock;
mod operation;
mod pattern;
mod pins;
mod position;
mod retention;
mod short_text;
mod user_id;
mod version;

pub use address::GLOBAL_SCOPE;
pub(crate) use address::{Address, Reserved};
pub(crate) use ageing::Ageing;
pub(crate) use barrier::{Barrier, Barriers, Intrusion, Origin, Reason, Work, superseded};
pub use cause::{Cause, Causes};
pub(crate) use key_set::{KeySet, Selection};
pub(crate) use lock::{LeaseId, Lock, LockChange, LockCondition, LockId};
pub(crate) use operation::{Job, Traded};
pub(crate) use pattern::{Part, Pattern, Patterns};
pub(crate) use pins::{PinChange, Pins};
pub(crate) use position::LedgerPosition;
pub use retention::Retention;
pub(crate) use retention::{DEFAULT_HISTORY, Fate, Superseded};
pub use user_id::UserId;
pub use version::{AdminNote, At, KeyInfo};
pub(crate) use version::{Annotations, VersionInfo};

use serde::{Deserialize, Serialize};

/// Names one state of a key. It changes with every write and lock change, and is never reused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Revision(pub(crate) u64);

impl Revision {
    /// The revision of a key that holds nothing.
    pub(crate) const ABSENT: Self = Self(0);
}
