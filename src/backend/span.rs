//! A range of addresses, which is walked in steps so that no one call takes long.

use std::ops::Bound;

use serde::{Deserialize, Serialize};

use super::Scan;

/// How many keys a backend can look at in a few milliseconds.
pub(crate) const STEP: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Direction {
    Forwards,
    Backwards,
}

/// Up to `limit` names from `from` on and before `until`, taken from the end that `direction` says.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) from: String,
    pub(crate) until: Option<String>,
    pub(crate) direction: Direction,
    pub(crate) limit: usize,
}

/// What one call found in a span. That can be less than the limit, or nothing, and yet not be all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step<T> {
    pub(crate) found: T,
    /// The name to go on after, or `None` if the span has been seen to its end.
    pub(crate) stopped_at: Option<String>,
}

impl Span {
    /// From the lowest name on.
    pub(super) fn all(limit: usize) -> Self {
        Self::of_prefix("", Direction::Forwards, limit)
    }

    pub(crate) fn of_prefix(prefix: &str, direction: Direction, limit: usize) -> Self {
        Self { from: prefix.to_owned(), until: end_of_prefix(prefix), direction, limit }
    }

    /// Leaves out `name`, and all that comes before it in this direction.
    pub(crate) fn skip_through(&mut self, name: &str) {
        match self.direction {
            Direction::Forwards => self.start_at(format!("{name}\0")),
            Direction::Backwards => self.end_before(name.to_owned()),
        }
    }

    /// Leaves out the names that sort below `name`.
    pub(crate) fn start_at(&mut self, name: String) {
        if name > self.from {
            self.from = name;
        }
    }

    /// Leaves out `name`, and those that sort above it.
    pub(crate) fn end_before(&mut self, name: String) {
        if self.until.as_ref().is_none_or(|until| name < *until) {
            self.until = Some(name);
        }
    }

    /// The end is never below the start, which would make an ordered map panic.
    pub(super) fn bounds(&self) -> (Bound<&str>, Bound<&str>) {
        let until = self.until.as_ref().map(|until| until.max(&self.from).as_str());
        (Bound::Included(&self.from), until.map_or(Bound::Unbounded, Bound::Excluded))
    }

    /// The items that this span takes of `within`, which is all within its bounds, in byte order.
    pub(super) fn take<I: DoubleEndedIterator>(
        &self,
        mut within: I,
    ) -> impl Iterator<Item = I::Item> + use<I> {
        let direction = self.direction;
        let next = move || match direction {
            Direction::Forwards => within.next(),
            Direction::Backwards => within.next_back(),
        };
        std::iter::from_fn(next).take(self.limit)
    }
}

impl From<&Scan> for Span {
    fn from(scan: &Scan) -> Self {
        let mut span = Self::of_prefix(&scan.prefix, Direction::Forwards, scan.limit);
        scan.after.iter().for_each(|after| span.skip_through(after));
        span
    }
}

/// The lowest text above all that starts with `prefix`, if there is one.
fn end_of_prefix(prefix: &str) -> Option<String> {
    let mut end = prefix.trim_end_matches(char::MAX).to_owned();
    let last = end.pop()?;
    end.push((last..=char::MAX).nth(1)?);
    Some(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_ends_at_the_next_character_that_there_is() {
        let ends = ["a\0", "a\u{d7ff}", "a\u{10ffff}", "\u{10ffff}", ""].map(end_of_prefix);
        let expected = [Some("a\u{1}"), Some("a\u{e000}"), Some("b"), None, None];
        assert_eq!(ends.each_ref().map(Option::as_deref), expected);
    }
}
