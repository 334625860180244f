//! The append-only log: numbered segment files of checksummed groups of records.
//!
//! It knows nothing of what a record means.

mod appender;
mod frame;
mod replay;
mod segments;
mod tail;

pub(super) use appender::Appender;
pub(super) use frame::RecordBytes;
pub(super) use replay::replay;
pub(super) use segments::{Segments, is_log_file};
pub(super) use tail::settle_tail;

use serde::{Deserialize, Serialize};

/// A point in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Position {
    segment: u32,
    offset: u32,
}

impl Position {
    pub(super) const START: Self = Self::start_of(1);

    const fn start_of(segment: u32) -> Self {
        Self { segment, offset: frame::SEGMENT_HEADER_LEN }
    }
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "byte {} of {}", self.offset, segments::file_name(self.segment))
    }
}

/// Where one record is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Location {
    pub(super) start: Position,
    pub(super) len: u32,
}
