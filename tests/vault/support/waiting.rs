//! Waits that fail the test where a plain one would hang it.

use std::fmt::Debug;
use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use playervault::testing::Injected;
use playervault::{Error, Pending};

/// Real time after which something counts as hung.
pub const PATIENCE: Duration = Duration::from_secs(20);

struct Bell(Sender<()>);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(());
    }
}

pub trait Finish<T: Debug, E: Debug>: Sized {
    fn outcome(self) -> Result<T, E>;

    #[track_caller]
    fn done(self) -> T {
        self.outcome().unwrap()
    }

    #[track_caller]
    fn failure(self) -> E {
        self.outcome().unwrap_err()
    }
}

impl<T: Debug, E: Debug + From<Error>> Finish<T, E> for Pending<T, E> {
    #[track_caller]
    fn outcome(self) -> Result<T, E> {
        let (bell, rung) = channel();
        let waker = Waker::from(Arc::new(Bell(bell)));
        let mut pending = pin!(self);
        loop {
            if let Poll::Ready(outcome) = pending.as_mut().poll(&mut Context::from_waker(&waker)) {
                return outcome;
            }
            rung.recv_timeout(PATIENCE).expect("the request never finished");
        }
    }
}

#[track_caller]
pub fn await_hits(fault: &Injected, hits: usize) {
    assert!(fault.wait_for_hits(hits), "only {} of {hits} requests came", fault.hits());
}

/// Keeps a callback in the middle of its work until this is dropped.
pub struct Pause {
    reached: Receiver<()>,
    _resume: Sender<()>,
}

impl Pause {
    /// The pause, and the call that stops at it.
    pub fn new() -> (Self, impl Fn() + Send + 'static) {
        let ((reach, reached), (_resume, resumed)) = (channel(), channel());
        let stop = move || {
            let _ = reach.send(());
            let _ = resumed.recv();
        };
        (Self { reached, _resume }, stop)
    }

    #[track_caller]
    pub fn await_reached(&self) {
        self.reached.recv_timeout(PATIENCE).expect("the callback never ran");
    }
}
