//! A waiting update, which the request ahead of it in the queue may take along into its commit.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::error::Result;
use crate::store::Entry;

/// Whoever takes the update out runs it: its own request, or the one ahead.
pub(in crate::store) type Rider = Arc<Mutex<Option<Box<dyn Update>>>>;

pub(in crate::store) trait Update: Send {
    /// It runs again after a conflict.
    fn apply(&mut self, entry: &mut Entry);
    fn finish(self: Box<Self>, commit: Result<()>);
}
