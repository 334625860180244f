//! The order in which players save.

use fastrand::Rng;

use super::population::PLAYERS;
use crate::measure::IN_FLIGHT;

// Leaves the draw below plenty of players who are not in flight.
const _: () = assert!(PLAYERS >= 2 * IN_FLIGHT);

/// Makes `passes` over all players, each in a new random order.
///
/// No player comes twice within [`IN_FLIGHT`] turns, so no engine can merge two saves into one.
pub fn turns(passes: usize, rng: &mut Rng) -> Vec<usize> {
    let mut turns = Vec::with_capacity(passes * PLAYERS);
    for _ in 0..passes {
        let mut waiting: Vec<_> = (0..PLAYERS).collect();
        while !waiting.is_empty() {
            let pick = rng.usize(..waiting.len());
            let in_flight = &turns[turns.len().saturating_sub(IN_FLIGHT)..];
            if !in_flight.contains(&waiting[pick]) {
                turns.push(waiting.swap_remove(pick));
            }
        }
    }
    turns
}
