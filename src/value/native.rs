//! Tells a nested [`Document`](super::Document) that it is in our own MessagePack.
//!
//! We ask serde for human-readable forms, so that a UUID or an address is text that paths, diffs
//! and JSON can show, and so that it reads back under `#[serde(flatten)]`. A document would take
//! that for JSON and tag its bytes and integer keys, and serde has no other way to tell it.

use std::cell::Cell;

thread_local! {
    static IS_NATIVE: Cell<bool> = const { Cell::new(false) };
}

/// Whether a format that calls itself `human_readable` is really text.
pub(super) fn is_text(human_readable: bool) -> bool {
    human_readable && !IS_NATIVE.get()
}

/// Says which it is, until the guard is dropped.
pub(super) struct Format(bool);

impl Format {
    pub(super) fn native() -> Self {
        Self(IS_NATIVE.replace(true))
    }

    pub(super) fn text() -> Self {
        Self(IS_NATIVE.replace(false))
    }
}

impl Drop for Format {
    fn drop(&mut self) {
        IS_NATIVE.set(self.0);
    }
}
