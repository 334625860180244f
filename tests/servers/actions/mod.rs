//! What can happen in a run. A new action is a function and a line in one of these tables.

mod forced_locks;
mod market;
mod names;
mod network;
mod operator;
mod play;
mod processes;
mod shop;
mod storage;
mod time;

use fastrand::Rng;

pub use play::answer_a_release_request;

use crate::world::World;

type Action = fn(&mut World);

/// Part of every run, each with its weight.
const ROUTINE: &[(u32, Action)] = &[
    (30, play::join),
    (100, play::make_a_move),
    (30, play::save),
    (15, play::leave),
    (10, play::rejoin_elsewhere),
    (8, play::take_elsewhere),
    (16, play::retry_a_load),
    (30, market::trade),
    (10, market::trade_behind_a_save),
    (12, market::open_the_chest),
    (8, names::claim),
    (12, market::mail_an_item),
    (8, market::send_a_free_gift),
    (20, shop::buy),
    (5, shop::refund),
    (25, shop::send_again),
    (15, network::heal),
    (10, storage::mend_disk),
    (15, time::pass_a_moment),
    (2, World::audit),
];

/// Each is left out of some runs, as one kind of trouble can keep another from going deep.
const TROUBLE: &[(u32, Action)] = &[
    (10, network::break_some_requests),
    (10, network::lose_a_reply),
    (4, network::partition),
    (5, network::strand_a_session),
    (4, market::strand_a_trade),
    (4, market::crash_during_a_trade),
    (8, market::die_before_a_trades_reply),
    (4, names::strand_a_claim),
    (3, shop::send_for_another_player),
    (6, shop::send_again_while_saves_fail),
    (6, shop::break_or_fix_handlers),
    (2, processes::kill),
    (3, processes::shut_down),
    (1, processes::shut_down_cut_off),
    (3, storage::crash_soon),
    (1, storage::crash_now),
    (1, storage::close_and_reopen),
    (3, storage::make_disk_fail),
    (3, storage::fill_disk),
    (4, time::outlast_a_lease),
    (4, time::jump),
    (5, operator::edit),
    (2, forced_locks::edit),
    (6, operator::compact),
    (14, operator::pin),
    (1, operator::unpin),
];

/// The actions of one run.
pub struct Mix(Vec<Action>);

impl Mix {
    pub fn new(rng: &mut Rng) -> Self {
        let chosen = ROUTINE.iter().chain(TROUBLE.iter().filter(|_| rng.u8(..3) > 0));
        Self(chosen.flat_map(|&(weight, action)| (0..weight).map(move |_| action)).collect())
    }

    pub fn pick(&self, rng: &mut Rng) -> Action {
        self.0[rng.usize(..self.0.len())]
    }
}
