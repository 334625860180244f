//! Knows whether this thread is running a user's callback, where waiting could deadlock.

use std::cell::Cell;

use crate::error::{Result, catch_panic};

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

/// Marks this thread for good: whatever user code runs on it is a callback.
pub(super) fn adopt_thread() {
    IN_CALLBACK.set(true);
}

/// Runs a user's callback on this thread. A panic becomes an error that names `what`.
pub(crate) fn run_callback<T>(what: &str, callback: impl FnOnce() -> T) -> Result<T> {
    let outer = IN_CALLBACK.replace(true);
    let outcome = catch_panic(what, callback);
    IN_CALLBACK.set(outer);
    outcome
}
