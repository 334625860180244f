//! Live players on a peer: the game keeps a struct, changes it, and encodes it for each save.

use anyhow::Result;
use bytes::Bytes;

use crate::engines::{Engine, Lobby, key};
use crate::records::Player;

pub struct Structs<'a, E, P> {
    engine: &'a E,
    players: Vec<Online<P>>,
}

struct Online<P> {
    key: String,
    state: P,
    /// Sizes the next buffer, so that encoding does not pay to grow it.
    encoded_bytes: usize,
}

impl<'a, E, P: Player> Structs<'a, E, P> {
    pub fn new(engine: &'a E, players: &[P]) -> Result<Self> {
        let online = |(player, state): (usize, &P)| {
            Ok(Online {
                key: key(player),
                state: state.clone(),
                encoded_bytes: state.encode(0)?.len(),
            })
        };
        let players = players.iter().enumerate().map(online).collect::<Result<_>>()?;
        Ok(Self { engine, players })
    }
}

impl<E: Engine<Input = Bytes>, P: Player> Lobby<P> for Structs<'_, E, P> {
    type Ticket = E::Ticket;

    fn play(&mut self, player: usize, changes: &[P::Change; 3]) -> Result<E::Ticket> {
        let player = &mut self.players[player];
        changes.iter().for_each(|change| player.state.apply(change));
        let encoded = player.state.encode(player.encoded_bytes)?;
        player.encoded_bytes = encoded.len();
        Ok(self.engine.save(&player.key, encoded))
    }
}
