//! How any backend stores a key's versions: whole or as deltas, with the gaps that retention leaves.
//!
//! The types that derive `Serialize` are part of the stored formats: add enum variants only at the
//! end, and never reorder fields.

mod body;
mod encode;
mod gaps;

pub(crate) use body::{Body, Form, Rebuilder, decompress};
pub(crate) use encode::{
    Chain, Current, Encoded, TINY, delta_if_it_pays, is_full_copy_due, next_version,
};
pub(crate) use gaps::Expired;
use serde::{Deserialize, Serialize};

use crate::host::Time;
use crate::record::{At, Cause, VersionInfo};

/// A version's place in its history.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) number: u64,
    pub(crate) time: Time,
}

/// A version on its way out of storage, or into it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stored {
    pub(crate) info: VersionInfo,
    /// When it was superseded, if the version that did so has been dropped.
    pub(crate) until: Option<Time>,
    pub(crate) body: Body,
    /// If set, this stands for all versions up to there, of which nothing more is known.
    pub(crate) lost_through: Option<Mark>,
}

impl Mark {
    pub(crate) fn is_after(self, at: At) -> bool {
        match at {
            At::Latest => false,
            At::Version(number) => self.number > number,
            At::Time(time) => self.time > time,
        }
    }
}

impl From<&VersionInfo> for Mark {
    fn from(info: &VersionInfo) -> Self {
        Self { number: info.number, time: info.time }
    }
}

impl Stored {
    pub(crate) fn new(info: VersionInfo, body: Body) -> Self {
        Self { info, until: None, body, lost_through: None }
    }

    pub(crate) fn lost(Mark { number, time }: Mark, last: Mark) -> Self {
        // It may have been an admin change, so the version before must not be thinned.
        let info = VersionInfo { number, time, causes: Cause::Admin.into(), ..Default::default() };
        Self { lost_through: Some(last), ..Self::new(info, Body::Lost) }
    }

    pub(crate) fn last(&self) -> Mark {
        self.lost_through.unwrap_or((&self.info).into())
    }
}
