mod handover;
mod mirror;
mod model;
mod privacy;
mod several_feeds;

use playervault::{Feed, Mirror, MirrorEvent, Session};

use crate::support::*;

/// A feed and the client at its other end.
struct Wire {
    feed: Feed,
    mirror: Mirror,
    /// All that has been sent.
    bytes: Vec<u8>,
}

impl Wire {
    fn to(session: &Session) -> Self {
        Self { feed: session.feed(), mirror: Mirror::new(), bytes: Vec::new() }
    }

    fn tick(&mut self) -> Vec<MirrorEvent> {
        let Some(message) = self.feed.poll() else { return Vec::new() };
        self.bytes.extend(&message);
        self.mirror.apply(&message).unwrap()
    }

    fn all(&mut self) -> Value {
        self.tick();
        self.mirror.get("").unwrap().unwrap()
    }

    fn has_carried(&self, text: &str) -> bool {
        self.bytes.windows(text.len()).any(|window| window == text.as_bytes())
    }
}
