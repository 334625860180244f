//! Runs all of a vault's requests and timers inside one tokio task.
//!
//! A task of its own for each request costs a few percent of a small save, and leaves the order
//! to tokio. Here, whatever is ready to go on, a timer that has fallen due included, goes before
//! new requests.

use std::future::poll_fn;
use std::mem;
use std::panic::AssertUnwindSafe;
use std::task::Poll;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::mpsc;

/// New requests to start between two looks at those under way.
const ADMITTED_AT_ONCE: usize = 16;

pub(crate) type Job = BoxFuture<'static, ()>;
pub(crate) type Inbox = mpsc::UnboundedReceiver<Job>;

/// Never returns; it stops with the runtime.
pub(super) async fn dispatch(mut inbox: Inbox) {
    let (mut running, mut admitted) = (FuturesUnordered::new(), Vec::new());
    let round = poll_fn(|context| {
        while let Poll::Ready(Some(_)) = running.poll_next_unpin(context) {}
        if let Poll::Ready(1..) = inbox.poll_recv_many(context, &mut admitted, ADMITTED_AT_ONCE) {
            // A panic, as in the `Drop` of a user's value, ends only its own request.
            running.extend(admitted.drain(..).map(|job| AssertUnwindSafe(job).catch_unwind()));
            context.waker().wake_by_ref();
        }
        Poll::Pending
    });
    // tokio's budget is meant for one request, and each round gives way by itself.
    tokio::task::coop::unconstrained(round).await
}

/// Lets the requests that are ready now run first. tokio's `yield_now` would also wait for every
/// new one.
pub(super) async fn after_ready_requests() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
