//! Counts the requests that a connection has passed on to real storage.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::backend::Reply;

#[derive(Default)]
pub(super) struct Traffic {
    counts: Mutex<Counts>,
    idle: Condvar,
}

#[derive(Default)]
struct Counts {
    sent: u64,
    over: u64,
}

/// Counts a request as over when it is dropped, whether it was answered or abandoned.
struct UnderWay<'a>(&'a Traffic);

impl Traffic {
    pub(super) fn send<'a, T: 'a>(&'a self, call: impl FnOnce() -> Reply<'a, T>) -> Reply<'a, T> {
        self.counts.lock().sent += 1;
        let (under_way, reply) = (UnderWay(self), call());
        Box::pin(async move {
            let _under_way = under_way;
            reply.await
        })
    }

    pub(super) fn wait_until_idle(&self, patience: Duration) -> Option<u64> {
        let mut counts = self.counts.lock();
        self.idle.wait_while_for(&mut counts, |counts| counts.over < counts.sent, patience);
        (counts.over == counts.sent).then_some(counts.sent)
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        let mut counts = self.0.counts.lock();
        counts.over += 1;
        if counts.over == counts.sent {
            self.0.idle.notify_all();
        }
    }
}
