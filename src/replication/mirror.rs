//! A game client's copy of its player's data.

use serde::de::DeserializeOwned;

use super::Trouble;
use super::message::{Body, Health, Message, Step};
use super::order::Place;
use crate::error::{Error, ErrorKind, Result};
use crate::value::tree::Tree;
use crate::value::{Change, Document, Limits, PathTo};

/// The public part of one player's data, on the game's client. Give it each message of the
/// server's `Feed`.
///
/// It is always a state that the server had: if a message is missing, it stays as it is until a
/// snapshot comes. Of several feeds, as in a handover, it follows the newest.
#[derive(Default)]
pub struct Mirror {
    loaded: Option<Loaded>,
    /// The last feed whose end was reported.
    ended: Option<u64>,
}

struct Loaded {
    tree: Tree,
    feed: u64,
    place: Place,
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
    Changed(Change),
    /// The server has saved.
    Saved,
    /// The server cannot save. A later `Saved` says that it can again.
    SaveFailed(Trouble),
    /// The session is over: the player has left or was handed over, or [`Mirror::save_error`] says
    /// what went wrong. The data stays as it is until another feed's snapshot comes.
    Ended,
    /// This message did nothing, as an earlier one is missing or it is from another feed than the
    /// mirror follows. Have the player's present server restart its feed.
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
        let Message { feed, number, health, body } = Message::decode(message)?;
        let (own, other) = match &mut self.loaded {
            Some(own) if own.feed == feed && number <= own.number => return Ok(Vec::new()),
            Some(own) if own.feed == feed => (Some(own), None),
            other => (None, other.as_ref().map(|other| other.place)),
        };
        // After a new load, nothing is compared with what was.
        let own = own.filter(|own| own.health.load_error == health.load_error);
        let before = own.as_ref().map(|own| own.health);
        let changes = match (body, own) {
            (Body::Snapshot(place, _), _) if other.is_some_and(|other| !place.is_after(&other)) => {
                // Unless it has ended, the game may have gone back to it.
                return Ok(Vec::from_iter((!health.has_ended).then_some(MirrorEvent::Gap)));
            }
            (Body::Snapshot(place, value), own) => {
                let value = Document::from_msgpack(value)?;
                let changes = own.map(|own| Vec::from_iter(own.tree.document().diff(&value)));
                let tree = Tree::new(&value, Limits::MAX);
                self.loaded = Some(Loaded { tree, feed, place, number, health });
                changes
            }
            (Body::Patch(steps), Some(own)) if number - 1 == own.number => {
                let changes = own.follow(steps)?;
                (own.number, own.health) = (number, health);
                Some(changes)
            }
            (Body::Patch(_), _) => return Ok(vec![MirrorEvent::Gap]),
            (Body::Nothing, _) if other.is_some() => return Ok(Vec::new()),
            (Body::Nothing, _) => return Ok(Vec::from_iter(self.end(feed))),
        };
        let mut events = match changes {
            Some(changes) => changes.into_iter().map(MirrorEvent::Changed).collect(),
            None => vec![MirrorEvent::Loaded],
        };
        events.extend(news_of_saves(before, health));
        events.extend(health.has_ended.then(|| self.end(feed)).flatten());
        Ok(events)
    }

    fn end(&mut self, feed: u64) -> Option<MirrorEvent> {
        (self.ended.replace(feed) != Some(feed)).then_some(MirrorEvent::Ended)
    }

    /// The value at `path`, or `None` if nothing is there or it is private. `""` gives all.
    ///
    /// # Errors
    /// `NotLoaded` before the first snapshot, and `WrongType` if the value does not fit `T`.
    pub fn get<T: DeserializeOwned>(&mut self, path: impl PathTo<T>) -> Result<Option<T>> {
        let not_loaded = || Error::new(ErrorKind::NotLoaded, "the player's data has not come yet");
        let (loaded, path) = (self.loaded.as_mut().ok_or_else(not_loaded)?, path.as_ref());
        loaded.tree.get(path)?.map(|value| value.decode_at(path)).transpose()
    }

    /// Whether there is data. It may be default data: see [`load_error`](Self::load_error).
    pub fn has_loaded(&self) -> bool {
        self.loaded.is_some()
    }

    /// Why the player runs on default data, which is never saved, if they do.
    pub fn load_error(&self) -> Option<Trouble> {
        self.loaded.as_ref()?.health.load_error
    }

    /// Why saving is failing, until it works again.
    pub fn save_error(&self) -> Option<Trouble> {
        self.loaded.as_ref()?.health.save_error
    }
}

/// `before` is the same feed's earlier health.
fn news_of_saves(before: Option<Health>, now: Health) -> Option<MirrorEvent> {
    if let Some(trouble) = now.save_error {
        let is_news = before.is_none_or(|before| before.save_error != now.save_error);
        return is_news.then_some(MirrorEvent::SaveFailed(trouble));
    }
    let before = before?;
    let has_saved = before.save_error.is_some() || before.saved_version != now.saved_version;
    has_saved.then_some(MirrorEvent::Saved)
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
