//! What is known of one call, short of the history.

use playervault::ErrorKind;

use crate::input::Call;
use crate::model::Answer;

#[derive(Debug)]
pub struct Request {
    pub call: Call,
    /// Counts the vaults that were opened.
    pub vault: usize,
    /// `None` if its `Pending` was dropped.
    pub answer: Option<Answer>,
    /// How many requests had been sent when this one was known to be over.
    pub over_at: Option<usize>,
    pub met_trouble: bool,
    pub may_be_skipped: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Certain,
    Possible,
    None,
}

impl Request {
    /// Whether the call took place. Fails on an error that nothing in the input explains.
    pub fn effect(&self) -> Effect {
        use ErrorKind::{Closed, DiskFull, OutcomeUnknown, Skipped, Unavailable};
        let (effect, is_explained) = match self.answer {
            Some(Answer::Error(Skipped)) => (Effect::None, self.may_be_skipped),
            Some(Answer::Error(Unavailable | DiskFull | Closed)) => {
                (Effect::None, self.met_trouble)
            }
            Some(Answer::Error(OutcomeUnknown)) => (Effect::Possible, self.met_trouble),
            None if self.met_trouble || self.may_be_skipped => (Effect::Possible, true),
            // Dropping a `Pending` cancels nothing.
            None | Some(_) => (Effect::Certain, true),
        };
        assert!(is_explained, "nothing explains the answer to {self:?}");
        effect
    }

    /// Whether this request must take place before `later`, which was sent as `number`.
    pub fn precedes(&self, later: &Self, number: usize) -> bool {
        let shares_a_queue = self.vault == later.vault
            && self.call.keys().any(|key| later.call.keys().any(|other| other == key));
        let was_over = self.over_at.is_some_and(|sent| sent <= number);
        shares_a_queue || (was_over && self.effect() == Effect::Certain)
    }
}
