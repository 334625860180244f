//! What must hold between the reports and the stored data, however the processes were treated.

mod donations;
mod items;
mod one_writer;
mod purchases;
mod refunds;
mod saves;

pub use donations::check as check_guilds;
pub use items::check as check_items;

use crate::facts::Facts;
use crate::stored::Record;

pub fn check_player(facts: &Facts, player: u64, record: &Record) {
    for check in [one_writer::check, saves::check, purchases::check, refunds::check] {
        check(facts, player, record);
    }
}
