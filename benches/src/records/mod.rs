//! What is saved, and how it changes between saves.

mod generate;
mod json;
mod save;

use std::borrow::Cow;

use anyhow::Result;
use bytes::Bytes;
use fastrand::Rng;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use json::JsonSave;
pub use save::Save;

/// A player's state, as a game would hold it in memory.
pub trait Player: Clone + PartialEq + Serialize + DeserializeOwned + Send + 'static {
    type Change: Change;

    /// Picks a moment of play: three changes, each to a value that its field does not have now.
    fn pick_changes(&self, rng: &mut Rng) -> [Self::Change; 3];

    fn apply(&mut self, change: &Self::Change);

    /// Applies `changes` and counts the turn, so that a lost update shows in the last state.
    fn take_turn(&mut self, changes: &[Self::Change; 3]) {
        changes.iter().for_each(|change| self.apply(change));
        self.count_turn();
    }

    fn count_turn(&mut self);

    /// Makes the changes between two saves, which may go beyond those of [`Player::pick_changes`].
    fn advance(&mut self, rng: &mut Rng) {
        self.play(rng);
    }

    /// Picks a moment of play and applies it.
    fn play(&mut self, rng: &mut Rng) -> [Self::Change; 3] {
        let changes = self.pick_changes(rng);
        changes.iter().for_each(|change| self.apply(change));
        changes
    }

    /// Encodes as `rmp_serde::to_vec_named` does, but into a buffer that need not grow.
    fn encode(&self, expected_bytes: usize) -> Result<Bytes> {
        let mut buffer = Vec::with_capacity(expected_bytes + expected_bytes / 16);
        rmp_serde::encode::write_named(&mut buffer, self)?;
        Ok(buffer.into())
    }
}

/// A new value for one field, for engines that address fields by path.
pub trait Change: Clone + Send + 'static {
    fn path(&self) -> Cow<'_, [Step]>;
    fn value(&self) -> impl Serialize;
}

/// One segment of a path into a record.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Key(Cow<'static, str>),
    Index(usize),
}
