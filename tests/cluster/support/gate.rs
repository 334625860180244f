//! Holds a request in its callback, which runs after its reads and before its commit.

use std::sync::{Arc, Mutex};

use super::wait_until;

#[derive(Clone, Default)]
pub struct Gate(Arc<Mutex<State>>);

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Open,
    Shut,
    Reached,
}

impl Gate {
    /// For the callback to call.
    pub fn pass(&self) {
        wait_until("the gate opens", || {
            let mut state = self.0.lock().unwrap();
            if *state == State::Shut {
                *state = State::Reached;
            }
            *state == State::Open
        });
    }

    /// Makes `request`, and runs `meanwhile` while it is at the gate.
    pub fn hold<T>(&self, request: impl FnOnce() -> T, meanwhile: impl FnOnce()) -> T {
        *self.0.lock().unwrap() = State::Shut;
        let pending = request();
        wait_until("the callback runs", || *self.0.lock().unwrap() == State::Reached);
        meanwhile();
        *self.0.lock().unwrap() = State::Open;
        pending
    }
}
