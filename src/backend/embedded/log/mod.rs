//! The append-only log: numbered segment files of checksummed groups of records.
//!
//! It knows nothing of what a record means.

mod appender;
mod discover;
mod frame;
mod scan;
mod segments;
mod tail;

pub(super) use appender::{Appender, Purpose};
pub(super) use discover::is_log_file;
pub(super) use frame::RecordBytes;
pub(super) use scan::{Scanned, scan};
pub(super) use segments::{Flaws, Segments};
pub(super) use tail::{find_end, settle_tail};

use serde::{Deserialize, Serialize};

use super::disk::Series;

pub(super) const SEGMENTS: Series = Series("pvlog");
pub(super) const FIRST_SEGMENT: u32 = 1;

/// A point in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Position {
    pub(super) segment: u32,
    pub(super) offset: u32,
}

impl Position {
    pub(super) const fn start_of(segment: u32) -> Self {
        Self { segment, offset: frame::SEGMENT_HEADER_LEN }
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "byte {} of {}", self.offset, SEGMENTS.name(self.segment))
    }
}

/// Where one record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Location {
    pub(super) start: Position,
    pub(super) len: u32,
}

impl Location {
    /// Before the first segment, and so always in the archive.
    pub(super) const ARCHIVED: Self = Self { start: Position { segment: 0, offset: 0 }, len: 0 };
}
