//! The vault and its data stores: ordered, retried requests over a backend.

mod access;
mod barriers;
mod claim;
mod data_store;
mod draft;
mod entry;
mod listing;
pub(crate) mod locks;
pub(crate) mod metrics;
mod paging;
mod plain;
pub(crate) mod requests;
pub(crate) mod restore;
mod retention;
mod shards;
mod transform;
mod updates;
mod vault;

pub(crate) use claim::Claim;
pub(crate) use data_store::read_version;
pub use data_store::{Record, Store};
pub use draft::Draft;
pub use entry::Entry;
pub use listing::{KeyQuery, ListedKey, VersionQuery};
pub use locks::{LockInfo, LockOptions, SessionLock};
pub use metrics::{Metrics, Operation, RequestMetrics, Usage};
pub use paging::{Page, Paging};
pub use plain::{OrderedStore, ScoreOrder, Scored, TemporaryStore};
pub(crate) use plain::{mend_ordered_stores, rows_of};
pub use requests::{Pending, Retry};
pub use shards::Shards;
pub use transform::Transformed;
pub(crate) use vault::{Ending, Participant, Report};
pub use vault::{ShutdownError, Unsaved, Vault, VaultBuilder};
