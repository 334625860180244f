//! The archive: what compaction has kept of the old part of the log, sorted by key.
//!
//! It is a row of packs, which never change. Each holds some range of keys as of the start of some
//! segment. A link in the log or the index that leads before that segment is looked up here by key,
//! so compaction has to rewrite neither.

mod history;
mod history_writer;
mod layout;
mod manifest;
mod pack;
mod pack_writer;
mod run_writer;

use std::sync::Arc;

pub(super) use history::ArchivedHistory;
pub(super) use history_writer::{HistoryWriter, Selection};
pub(super) use layout::Kept;
pub(super) use manifest::{Manifest, Manifests};
pub(super) use pack::{Pack, Packs};
pub(super) use pack_writer::PackWriter;

use self::layout::{DATA_FILES, KEY_FILES, Span};
use super::log::Location;
use crate::error::Result;
use crate::record::Address;

pub(super) fn is_archive_file(name: &str) -> bool {
    manifest::FILES.contains(&name) || pack_id(name).is_some()
}

/// The pack that `name` is one of the two files of.
pub(super) fn pack_id(name: &str) -> Option<u32> {
    DATA_FILES.number(name).or(KEY_FILES.number(name))
}

/// The archive as one manifest has it.
#[derive(Clone)]
pub(super) struct Archive {
    spans: Arc<[Span]>,
    pub(super) packs: Arc<Packs>,
}

/// One key as the archive has it.
pub(super) struct Archived<'a> {
    pub(super) address: Address,
    pub(super) kept: Kept,
    pub(super) pack: Pack<'a>,
}

impl Archive {
    pub(super) fn new(manifest: &Manifest, packs: Arc<Packs>) -> Self {
        Self { spans: manifest.spans.as_slice().into(), packs }
    }

    fn span_of(&self, address: &Address) -> &Span {
        &self.spans[Span::index_of(&self.spans, address)]
    }

    /// Whether what the log had of `address` at `location` is now here.
    pub(super) fn covers(&self, address: &Address, location: Location) -> bool {
        location.start.segment < self.span_of(address).through
    }

    /// No key has anything here from this segment on.
    pub(super) fn reach(&self) -> u32 {
        self.spans.iter().map(|span| span.through).max().unwrap_or_default()
    }

    pub(super) fn find(&self, address: &Address) -> Result<Option<Archived<'_>>> {
        let Some(pack) = self.span_of(address).pack.map(|id| self.packs.get(id)) else {
            return Ok(None);
        };
        Ok(pack.find(address)?.map(|kept| Archived { address: address.clone(), kept, pack }))
    }

    /// The keys from `from` on, in order. An error stands for keys that cannot be listed.
    pub(super) fn keys<'a>(
        &'a self,
        from: &'a Address,
    ) -> impl Iterator<Item = Result<Archived<'a>>> {
        let indices = Span::index_of(&self.spans, from)..self.spans.len();
        let in_span = move |index: usize| {
            let (span, until) =
                (&self.spans[index], self.spans.get(index + 1).map(|next| &next.from));
            Some(self.packs.get(span.pack?).keys(from.max(&span.from), until))
        };
        indices.filter_map(in_span).flatten()
    }
}
