//! What must hold of the stored history at any moment. A new invariant is a file and a line here.

mod items;
mod names;
mod one_writer;
mod purchases;
mod saves;
mod versions;

pub use items::check_balance;
pub use names::check as check_names;

use crate::facts::Facts;
use crate::history::History;

/// `earlier` is the history as the audit before found it.
pub fn check_all(facts: &Facts, earlier: &History, history: &History) {
    one_writer::check(facts, history);
    saves::check(facts, history);
    purchases::check(facts, history);
    items::check(facts, history);
    versions::check(facts, earlier, history);
}
