//! The order in which players save.

use fastrand::Rng;

use crate::measure::IN_FLIGHT;

/// Makes `passes` over all players, each in a new random order.
///
/// If there are enough, no player comes twice within [`IN_FLIGHT`] turns, so no engine can merge two saves into one.
pub fn turns(players: usize, passes: usize, rng: &mut Rng) -> Vec<usize> {
    let mut turns = Vec::with_capacity(passes * players);
    for _ in 0..passes {
        let mut waiting: Vec<_> = (0..players).collect();
        while !waiting.is_empty() {
            let pick = rng.usize(..waiting.len());
            let in_flight = &turns[turns.len().saturating_sub(IN_FLIGHT)..];
            if players <= IN_FLIGHT || !in_flight.contains(&waiting[pick]) {
                turns.push(waiting.swap_remove(pick));
            }
        }
    }
    turns
}
