//! Looks for an order of the requests that explains the answers and the history.

use std::collections::HashSet;

use crate::input::Key;
use crate::model::{self, Answer, Held};
use crate::request::{Effect, Request};

/// One bit for each request.
type Set = u64;
pub const MOST_REQUESTS: usize = Set::BITS as usize;

/// One key's versions, oldest first.
#[derive(Debug, Default)]
pub struct Versions {
    pub values: Vec<Held>,
    /// The number of the request that made each.
    pub writers: Vec<usize>,
}

struct Search<'a> {
    requests: &'a [Request],
    history: &'a [Versions; 3],
    predecessors: Vec<Set>,
    writers: Set,
    dead_ends: HashSet<Set>,
}

pub fn judge(requests: &[Request], history: &[Versions; 3]) {
    let writers = set_of(history.iter().flat_map(|versions| versions.writers.iter().copied()));
    let having = |effect| set_of((0..requests.len()).filter(|&n| requests[n].effect() == effect));
    let failed_writers = writers & having(Effect::None);
    assert_eq!(failed_writers, 0, "a request that failed has written: {requests:#?} {history:#?}");

    let predecessors = |n: usize| set_of((0..n).filter(|&m| requests[m].precedes(&requests[n], n)));
    let predecessors = (0..requests.len()).map(predecessors).collect();
    let mut search = Search { requests, history, predecessors, writers, dead_ends: HashSet::new() };
    let is_explained = search.can_order(writers | having(Effect::Certain));
    assert!(is_explained, "no order of the requests gives this: {requests:#?} {history:#?}");
}

fn set_of(numbers: impl Iterator<Item = usize>) -> Set {
    numbers.fold(0, |set, number| set | 1 << number)
}

fn has(set: Set, number: usize) -> bool {
    set & 1 << number != 0
}

impl Search<'_> {
    /// Whether the requests that are `left` can follow the others.
    fn can_order(&mut self, left: Set) -> bool {
        if left == 0 || !self.dead_ends.insert(left) {
            return left == 0;
        }
        let mut next: Vec<_> =
            (0..self.requests.len()).filter(|&number| self.can_be_next(number, left)).collect();
        // One that writes nothing is in nobody's way, so there is no need to try it later too.
        if let Some(&reader) = next.iter().find(|&&number| !has(self.writers, number)) {
            next = vec![reader];
        }
        next.into_iter().any(|number| self.can_order(left & !(1 << number)))
    }

    fn can_be_next(&self, number: usize, left: Set) -> bool {
        if !has(left, number) || self.predecessors[number] & left != 0 {
            return false;
        }
        let state = self.history.each_ref().map(|Versions { values, writers }| {
            &values[..writers.iter().take_while(|&&writer| !has(left, writer)).count()]
        });
        let wrote_several = |writer: &usize| {
            self.history.iter().filter(|key| key.writers.contains(writer)).count() > 1
        };
        let linked = std::array::from_fn(|key| {
            let so_far = &self.history[key].writers[..state[key].len()];
            so_far.iter().rposition(wrote_several).map_or(0, |index| index + 1)
        });
        let request = &self.requests[number];
        let (answer, writes) = model::apply(request.call, state, linked);
        let seen: Option<&Answer> =
            request.answer.as_ref().filter(|_| request.effect() == Effect::Certain);
        let made_its_versions = Key::ALL.into_iter().all(|key| {
            let Versions { values, writers } = &self.history[key as usize];
            let stored = values.iter().enumerate().filter(|(at, _)| writers[*at] == number);
            let wanted = writes.iter().filter(|(written, _)| *written == key);
            stored.eq(wanted.map(|(_, value)| (state[key as usize].len(), value)))
        });
        made_its_versions && seen.is_none_or(|seen| *seen == answer)
    }
}
