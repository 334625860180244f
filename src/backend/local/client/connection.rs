//! One connection to the owner.

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::pin::pin;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use futures_util::future::try_join3;
use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncWriteExt, split};
use tokio::time::{sleep, timeout};
use tokio_util::codec::{FramedParts, FramedRead};

use super::super::socket::{self, ClientStream};
use super::super::wire::{self, Frames, Hello, MAX_FRAME_BYTES};
use super::Link;
use crate::backend::codec::to_bytes;
use crate::error::Result;

const GREETING_WITHIN: Duration = Duration::from_secs(5);
const PING_EVERY: Duration = Duration::from_secs(2);
/// Pings are counted and not timed, as it may be this process that was paused.
const UNANSWERED_PINGS: u32 = 5;

pub(in super::super) struct Connection(Box<Frames<ClientStream>>);

impl Connection {
    /// The inner error is the owner's refusal.
    pub(super) async fn open(directory: &Path, hello: Hello) -> io::Result<Result<Self>> {
        let greet = async {
            let mut frames = wire::frames(socket::connect(directory).await?);
            frames.send(to_bytes(&hello)).await?;
            let answer = frames.next().await.ok_or(io::ErrorKind::UnexpectedEof)??;
            Ok(wire::decode::<Result<()>>(&answer)?.map(|()| Self(Box::new(frames))))
        };
        timeout(GREETING_WITHIN, greet).await?
    }

    /// Sends the link's requests and delivers their replies, until that fails.
    pub(super) async fn carry(self, link: &Link) -> io::Error {
        // The owner sends nothing unasked, so nothing is left in the buffers.
        let FramedParts { io: stream, mut codec, .. } = self.0.into_parts();
        codec.max_frame_bytes = MAX_FRAME_BYTES;
        let ((reader, mut writer), pings) = (split(stream), AtomicU32::new(0));
        let send = async {
            loop {
                writer.write_all(&link.unsent().await).await?;
            }
        };
        let receive = async {
            let mut replies = pin!(FramedRead::with_capacity(reader, codec, 64 << 10));
            loop {
                link.deliver(replies.next().await.ok_or(io::ErrorKind::UnexpectedEof)??)?;
                pings.store(0, Ordering::Relaxed);
            }
        };
        let keep_watch = async {
            while pings.load(Ordering::Relaxed) < UNANSWERED_PINGS {
                pings.fetch_add(link.ping_if_waiting().into(), Ordering::Relaxed);
                sleep(PING_EVERY).await;
            }
            Err(io::Error::from(io::ErrorKind::TimedOut))
        };
        let Err(error): io::Result<(Infallible, Infallible, Infallible)> =
            try_join3(send, receive, keep_watch).await;
        error
    }
}
