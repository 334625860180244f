//! A game client's copy of its player's data.

use serde::de::DeserializeOwned;

use super::Trouble;
use super::message::{Health, Message, Step};
use crate::error::{Error, ErrorKind, Result};
use crate::value::tree::Tree;
use crate::value::{Change, Document, Limits, PathTo};

/// The public part of one player's data, on the game's client. Give it each message of the
/// server's `Feed`.
///
/// It is always a state that the server had: if a message is missing, it stays as it is until a
/// snapshot comes.
#[derive(Default)]
pub struct Mirror(Option<Loaded>);

struct Loaded {
    tree: Tree,
    feed: u32,
    /// The one that `feed` replaced, whose messages may still be on their way.
    earlier_feed: Option<u32>,
    number: u64,
    health: Health,
}

/// What a message did to a [`Mirror`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum MirrorEvent {
    /// The data is there, or was replaced by that of a new load. See [`Mirror::load_error`].
    Loaded,
    /// A path changed.
    Updated(Change),
    /// The server has saved.
    Saved,
    /// The server cannot save. A later `Saved` says that it can again.
    SaveFailed(Trouble),
    /// An earlier message is missing, so this one did nothing. Have the server restart the feed.
    Gap,
}

impl Mirror {
    /// A mirror that waits for its first snapshot.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes in one message. One that comes twice, or after a later one, does nothing.
    ///
    /// # Errors
    /// `InvalidInput` or `Incompatible` for bytes that are no message. They change nothing.
    pub fn apply(&mut self, message: &[u8]) -> Result<Vec<MirrorEvent>> {
        let Message { feed, number, health, snapshot, steps } = Message::decode(message)?;
        let earlier_feed = self
            .0
            .as_ref()
            .and_then(|now| if now.feed == feed { now.earlier_feed } else { Some(now.feed) });
        if self.0.as_ref().is_some_and(|now| now.earlier_feed == Some(feed)) {
            return Ok(Vec::new());
        }
        let same_feed = self.0.as_mut().filter(|loaded| loaded.feed == feed);
        if same_feed.as_ref().is_some_and(|loaded| number <= loaded.number) {
            return Ok(Vec::new());
        }
        let before = same_feed.as_ref().map(|loaded| loaded.health);
        let (mut events, changes) = match (snapshot, same_feed) {
            (Some(snapshot), earlier) => {
                let value = Document::from_msgpack(snapshot)?;
                let earlier =
                    earlier.filter(|earlier| earlier.health.load_error == health.load_error);
                let changes = earlier.map(|earlier| earlier.tree.document().diff(&value));
                self.0 = Some(Loaded {
                    tree: Tree::new(&value, Limits::MAX),
                    feed,
                    earlier_feed,
                    number,
                    health,
                });
                match changes {
                    Some(changes) => (Vec::new(), changes.into_iter().collect()),
                    None => (vec![MirrorEvent::Loaded], Vec::new()),
                }
            }
            (None, Some(loaded)) if number - 1 == loaded.number => {
                let changes = loaded.follow(steps)?;
                (loaded.number, loaded.health) = (number, health);
                (Vec::new(), changes)
            }
            (None, _) => return Ok(vec![MirrorEvent::Gap]),
        };
        events.extend(changes.into_iter().map(MirrorEvent::Updated));
        events.extend(match (health.save_error, before) {
            (Some(trouble), _) if before.and_then(|before| before.save_error) != Some(trouble) => {
                Some(MirrorEvent::SaveFailed(trouble))
            }
            (None, Some(before)) if before != health && !events.contains(&MirrorEvent::Loaded) => {
                Some(MirrorEvent::Saved)
            }
            _ => None,
        });
        Ok(events)
    }

    /// The value at `path`, or `None` if nothing is there or it is private. `""` gives all.
    ///
    /// # Errors
    /// `NotLoaded` before the first snapshot, and `WrongType` if the value does not fit `T`.
    pub fn get<T: DeserializeOwned>(&mut self, path: impl PathTo<T>) -> Result<Option<T>> {
        let not_loaded = || Error::new(ErrorKind::NotLoaded, "the player's data has not come yet");
        let (loaded, path) = (self.0.as_mut().ok_or_else(not_loaded)?, path.as_ref());
        loaded.tree.get(path)?.map(|value| value.decode_at(path)).transpose()
    }

    /// Whether there is data. It may be default data: see [`load_error`](Self::load_error).
    pub fn has_loaded(&self) -> bool {
        self.0.is_some()
    }

    /// Why the player runs on default data, which is never saved, if they do.
    pub fn load_error(&self) -> Option<Trouble> {
        self.0.as_ref()?.health.load_error
    }

    /// Why saving is failing, until it works again.
    pub fn save_error(&self) -> Option<Trouble> {
        self.0.as_ref()?.health.save_error
    }
}

impl Loaded {
    /// Takes all of `steps` or none.
    fn follow(&mut self, steps: Vec<Step>) -> Result<Vec<Change>> {
        let (tree, savepoint) = (&mut self.tree, 0);
        let taken = steps.into_iter().try_for_each(|Step { path, new, is_added }| {
            match new.map(Document::from_msgpack).transpose()? {
                Some(new) if is_added => tree.add(&path, &new),
                Some(new) => tree.set(&path, &new),
                None => tree.remove(&path).map(drop),
            }
        });
        taken.inspect_err(|_| tree.roll_back(savepoint))?;
        Ok(tree.commit().collect())
    }
}

impl std::fmt::Debug for Mirror {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Mirror").field("has_loaded", &self.has_loaded()).finish_non_exhaustive()
    }
}
