//! The entries that put an ordered store's keys in order of score, highest first.

use std::ops::{Bound, RangeBounds};

use super::entries::{Entries, beside, within_scope};
use crate::backend::{Direction, Span};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, Part, Pattern, Reserved, Selection};

const DIGITS: usize = 16;

/// Which end of an ordered store comes first. Each order is the exact reverse of the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScoreOrder {
    /// For points. Keys with the same score are in byte order.
    #[default]
    HighestFirst,
    /// For lap times. Keys with the same score are in reverse byte order.
    LowestFirst,
}

/// One row of a leaderboard.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scored {
    /// The key.
    pub key: String,
    /// Its score.
    pub score: i64,
}

/// The rows of `keys`, which are named as those of a data store, whatever their scores.
pub(crate) fn rows_of(keys: &Selection) -> Pattern {
    let (Selection::Key(named) | Selection::Prefix(named)) = keys;
    let start = named.as_str().strip_suffix(named.key()).unwrap_or_default();
    let rows = Pattern::exactly(&Reserved::Rankings.address(start));
    match keys {
        Selection::Prefix(_) if named.key().is_empty() => rows.then(Part::Rest),
        Selection::Prefix(_) => {
            rows.then(Part::Bytes(DIGITS)).then_text(named.key()).then(Part::Rest)
        }
        Selection::Key(_) => rows.then(Part::Bytes(DIGITS)).then_text(named.key()),
    }
}

/// What the addresses of one store and scope start with.
#[derive(Clone)]
pub(super) struct Ranking(Address);

impl Ranking {
    pub(super) fn of(entries: &Entries) -> Self {
        Self(entries.address_in(Reserved::Rankings, ""))
    }

    /// The one that the score at `address` is part of.
    pub(super) fn beside(address: &Address) -> Self {
        Self(beside(address, Reserved::Rankings, ""))
    }

    pub(super) fn prefix(&self) -> Address {
        self.0.clone()
    }

    pub(super) fn address(&self, score: i64, key: &str) -> Address {
        Address::from_text(&(self.start_of(score) + key))
    }

    pub(super) fn row(address: &Address) -> Result<Scored> {
        let parsed = within_scope(address).split_at_checked(DIGITS).and_then(|(digits, key)| {
            let score = i64::MAX.checked_sub_unsigned(u64::from_str_radix(digits, 16).ok()?)?;
            Some(Scored { key: key.to_owned(), score })
        });
        parsed.ok_or_else(|| Error::new(ErrorKind::Corrupt, "it has no score").about(address))
    }

    /// The rows with `scores`, in `order`.
    pub(super) fn rows(&self, order: ScoreOrder, scores: impl RangeBounds<i64>) -> Span {
        let direction = match order {
            ScoreOrder::HighestFirst => Direction::Forwards,
            ScoreOrder::LowestFirst => Direction::Backwards,
        };
        let mut span = Span::of_prefix(self.0.as_str(), direction, 0);
        match scores.end_bound() {
            Bound::Included(&highest) => span.start_at(self.start_of(highest)),
            Bound::Excluded(&above) => span.start_at(self.end_of(above)),
            Bound::Unbounded => {}
        }
        match scores.start_bound() {
            Bound::Included(&lowest) => span.end_before(self.end_of(lowest)),
            Bound::Excluded(&below) => span.end_before(self.start_of(below)),
            Bound::Unbounded => {}
        }
        span
    }

    /// The rows that come before one in `order`.
    pub(super) fn rows_before(&self, order: ScoreOrder, row: &Address) -> Span {
        let mut span = self.rows(ScoreOrder::HighestFirst, ..);
        match order {
            ScoreOrder::HighestFirst => span.end_before(row.as_str().to_owned()),
            ScoreOrder::LowestFirst => span.skip_through(row.as_str()),
        }
        span
    }

    /// The score is written as its distance from the highest, which sorts as text.
    fn start_of(&self, score: i64) -> String {
        format!("{}{:0DIGITS$x}", self.0.as_str(), i64::MAX.abs_diff(score))
    }

    /// Above the rows with `score`, and not above any with a lower one.
    fn end_of(&self, score: i64) -> String {
        // After the lowest score, any letter that is no hexadecimal digit will do.
        let after_all = || format!("{}g", self.0.as_str());
        score.checked_sub(1).map_or_else(after_all, |next| self.start_of(next))
    }
}
