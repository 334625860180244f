//! What a read makes of versions that retention has dropped.

use serde::{Deserialize, Serialize};

use super::Mark;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{At, Fate, VersionInfo};

/// Versions that are missing before this mark have expired. Those missing after it were thinned.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Expired(Option<Mark>);

impl Expired {
    /// Notes that version `number` goes, and that `next` is the one after it.
    pub(crate) fn note_dropped(&mut self, number: u64, fate: Fate, next: &VersionInfo) {
        // An expired version cannot stand in for the thinned one after it.
        let complete_from = self.0.map_or(0, |mark| mark.number);
        if complete_from == number || (fate == Fate::Expire && complete_from < next.number) {
            self.0 = Some(next.into());
        }
    }

    /// The version at `at`, of a key that was first written at `since`. `nearest` is the newest
    /// kept version up to `at`, with its [`until`](super::Stored::until). It stands in for a thinned
    /// time.
    pub(crate) fn resolve(
        self,
        at: At,
        since: Time,
        nearest: Option<(VersionInfo, Option<Time>)>,
    ) -> Result<Option<VersionInfo>> {
        let is_exact = |info: &VersionInfo, until: Option<Time>| match at {
            At::Latest => true,
            At::Version(number) => info.number == number,
            At::Time(time) => until.is_none_or(|until| time < until),
        };
        let gone =
            |what| Err(Error::new(ErrorKind::NotFound, format_args!("{what} is no longer kept")));
        let has_expired = self.0.is_some_and(|mark| mark.is_after(at));
        match (nearest, at) {
            (Some((info, until)), _) if is_exact(&info, until) => Ok(Some(info)),
            (_, At::Version(number @ 1..)) if has_expired => gone(format!("version {number}")),
            (Some((info, _)), At::Time(_)) if !has_expired => Ok(Some(info)),
            (_, At::Time(time)) if time >= since => gone(format!("the version of {time}")),
            _ => Ok(None),
        }
    }
}
