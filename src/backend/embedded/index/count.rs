//! Counts plain entries, with the help of the tallies.

use super::super::head::{EntryHead, Head};
use super::Index;
use super::tallies::{Standing, TALLIED_KEYS};
use crate::backend::{Direction, Span, Step};
use crate::error::Result;
use crate::record::Address;

impl Index {
    /// Counts from the low end of `span`, and looks at about `span.limit` keys for that.
    pub(in super::super) fn count(
        &self,
        span: &Span,
        is_live: impl Fn(&Address, &EntryHead) -> bool,
    ) -> Result<Step<u64>> {
        let (mut found, mut from, mut budget) = (0, span.from.clone(), span.limit);
        loop {
            let limit = budget.clamp(1, TALLIED_KEYS);
            let mut piece = Span { from, until: None, direction: Direction::Forwards, limit };
            let epoch = {
                let tallies = &self.state.read().tallies;
                let (sum, at) = tallies.sum(&piece.from, span.until.as_deref());
                piece.until = tallies.next_edge(at).map(str::to_owned);
                (found, piece.from) = (found + sum, at.to_owned());
                tallies.epoch
            };
            span.until.iter().for_each(|until| piece.end_before(until.clone()));

            let mut may_change = false;
            let Step { found: live, stopped_at } = self.step(&piece, |address, head| {
                may_change |= Standing::of(Some(&head)) == Standing::Expiring;
                Ok(matches!(head, Head::Entry(entry) if is_live(address, &entry)).then_some(()))
            })?;
            found += live.len() as u64;
            let end = match &stopped_at {
                Some(last) => Some(format!("{last}\0")),
                None => piece.until.filter(|until| Some(until) != span.until.as_ref()),
            };
            let Some(end) = end else { return Ok(Step { found, stopped_at: None }) };
            if !may_change {
                self.state.write().tallies.remember(
                    epoch,
                    piece.from,
                    end.clone(),
                    live.len() as u64,
                );
            }
            budget = budget.saturating_sub(if stopped_at.is_some() { limit } else { live.len() });
            if budget == 0 && stopped_at.is_some() {
                return Ok(Step { found, stopped_at });
            }
            from = end;
        }
    }
}
