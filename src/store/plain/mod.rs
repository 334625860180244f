//! Stores whose keys are plain entries, with no history and no locks.
//!
//! | reserved store | key | value |
//! |---|---|---|
//! | ordered | store, scope, key | the score |
//! | rankings | store, scope, score, key | nothing |
//! | temporary | store, scope, key | the value |

mod damaged;
mod entries;
mod mend;
mod ordered;
mod ranking;
mod temporary;
mod walk;

pub(crate) use mend::mend_ordered_stores;
pub use ordered::OrderedStore;
pub(crate) use ranking::rows_of;
pub use ranking::{ScoreOrder, Scored};
pub use temporary::TemporaryStore;
