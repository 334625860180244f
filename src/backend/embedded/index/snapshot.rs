//! Holds the index still for `verify` and salvage, while commits go on.

use std::collections::BTreeMap;

use super::super::head::Head;
use super::super::log::Position;
use super::{Heads, Index, decode_head};
use crate::backend::Span;
use crate::error::Result;
use crate::record::Address;

/// The index as it was at one position, however it goes on. There is one at a time.
pub(in super::super) struct Snapshot<'a> {
    index: &'a Index,
    pub(in super::super) position: Position,
}

impl Index {
    pub(in super::super) fn snapshot(&self) -> Snapshot<'_> {
        let mut state = self.state.write();
        state.overwritten = Some(Heads::default());
        Snapshot { index: self, position: state.summary.position }
    }
}

impl Snapshot<'_> {
    /// The heads after `after`, in order. Empty only at the end.
    pub(in super::super) fn next_heads(
        &self,
        after: Option<&Address>,
    ) -> Result<Vec<(Address, Option<Head>)>> {
        let mut span = Span::all(1024);
        after.iter().for_each(|after| span.skip_through(after.as_str()));
        let mut merged = BTreeMap::from_iter(self.index.next_heads(&span)?);
        // Last, as a key may change while the others are read.
        for (address, head) in
            self.index.state.read().overwritten.iter().flat_map(|kept| kept.scan(&span))
        {
            merged.insert(address.clone(), head.into());
        }
        merged
            .into_iter()
            .take(span.limit)
            .map(|(address, head)| Ok((address, decode_head(&head)?)))
            .collect()
    }
}

impl Drop for Snapshot<'_> {
    fn drop(&mut self) {
        self.index.state.write().overwritten = None;
    }
}
