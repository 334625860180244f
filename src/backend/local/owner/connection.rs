//! Runs one client's requests side by side, within bounds.
//!
//! A request that has begun always goes on, even if the client reads no replies, because others may
//! share its sync. It is the reading of new requests that stops.

use std::future::poll_fn;
use std::io;
use std::task::Poll;

use futures_util::stream::FuturesUnordered;
use futures_util::{SinkExt, StreamExt};

use super::super::socket::ServerStream;
use super::super::wire::{self, Frames};
use super::answer::Desk;
use crate::backend::embedded::Embedded;

/// Above what a client sends at once, so that its pings get through.
const MAX_REQUESTS: usize = 4096;
/// Of requests under way, and of replies that are not sent yet. One more can be of any size.
const MAX_BYTES: usize = 16 << 20;
/// Requests to start before other clients have their turn.
const ADMITTED_AT_ONCE: usize = 128;

/// Ends when the client goes, or sends what is no request.
pub(super) async fn serve(mut frames: Frames<ServerStream>, engine: &Embedded) -> io::Result<()> {
    let desk = &Desk::new(engine);
    let (mut running, mut request_bytes) = (FuturesUnordered::new(), 0);
    poll_fn(|context| {
        for _ in 0..ADMITTED_AT_ONCE {
            // After each request, since one read can fill the room for replies.
            while let Poll::Ready(Some((len, reply))) = running.poll_next_unpin(context) {
                request_bytes -= len;
                frames.start_send_unpin(reply)?;
            }
            let is_backed_up = frames.write_buffer().len() >= MAX_BYTES;
            if is_backed_up && frames.poll_flush_unpin(context)?.is_pending() {
                return Poll::Pending;
            }
            let has_room = running.len() < MAX_REQUESTS && request_bytes < MAX_BYTES;
            match if has_room { frames.poll_next_unpin(context)? } else { Poll::Pending } {
                Poll::Ready(None) => return Poll::Ready(Ok(())),
                Poll::Ready(Some(frame)) => {
                    let ((number, request), len) = (wire::decode(&frame)?, frame.len());
                    request_bytes += len;
                    running.push(async move { (len, desk.answer(number, request).await) });
                }
                Poll::Pending => {
                    let _ = frames.poll_flush_unpin(context)?;
                    return Poll::Pending;
                }
            }
        }
        let _ = frames.poll_flush_unpin(context)?;
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}
