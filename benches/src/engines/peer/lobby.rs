//! Live players on a peer: the game keeps a struct, changes it, and encodes it for each save.

use anyhow::Result;

use super::Store;
use super::writer::{Ack, Writer};
use crate::engines::{Lobby, key};
use crate::records::Player;

pub struct Structs<'a, S, P> {
    writer: &'a Writer<S>,
    players: Vec<Online<P>>,
}

struct Online<P> {
    key: String,
    state: P,
    /// Sizes the next buffer, so that encoding does not pay to grow it.
    encoded_bytes: usize,
}

impl<'a, S, P: Player> Structs<'a, S, P> {
    pub fn new(writer: &'a Writer<S>, players: &[P]) -> Result<Self> {
        let online = |(player, state): (usize, &P)| {
            Ok(Online {
                key: key(player),
                state: state.clone(),
                encoded_bytes: state.encode(0)?.len(),
            })
        };
        let players = players.iter().enumerate().map(online).collect::<Result<_>>()?;
        Ok(Self { writer, players })
    }
}

impl<S: Store, P: Player> Lobby<P> for Structs<'_, S, P> {
    type Ticket = Ack;

    fn play(&mut self, player: usize, changes: &[P::Change]) -> Result<Ack> {
        let player = &mut self.players[player];
        changes.iter().for_each(|change| player.state.apply(change));
        let encoded = player.state.encode(player.encoded_bytes)?;
        player.encoded_bytes = encoded.len();
        Ok(self.writer.save(&player.key, encoded))
    }

    fn leave(self) -> Result<()> {
        Ok(())
    }
}
