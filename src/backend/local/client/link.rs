//! Where a client's requests wait: first to be sent, and then for their replies.

use std::io;
use std::mem;

use bytes::{Bytes, BytesMut};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, Semaphore, oneshot};

use super::super::wire::{self, MAX_FRAME_BYTES, Request};
use crate::backend::codec::to_bytes;
use crate::error::{Error, ErrorKind, Result};

/// Further requests wait their turn.
const MAX_REQUESTS: usize = 1024;
/// Further watches fail. They have their own bound, so that they never hold up a save.
const MAX_WATCHES: usize = 2048;

/// Why a request has no reply.
#[derive(Clone)]
pub(in super::super) enum Missed {
    /// The connection ended. The request may have been carried out.
    Cut,
    /// It was not sent, and can now go straight to the engine.
    NowOwner,
    Unsent(Error),
}

pub(in super::super) struct Link {
    state: Mutex<State>,
    has_unsent: Notify,
    room: Semaphore,
}

#[derive(Default)]
struct State {
    /// Frames.
    unsent: Vec<u8>,
    waiting: foldhash::HashMap<u64, Waiting>,
    watches: usize,
    last_number: u64,
    ended: Option<Missed>,
}

struct Waiting {
    reply: oneshot::Sender<Result<Bytes, Missed>>,
    is_watch: bool,
}

impl Link {
    pub(in super::super) fn new() -> Self {
        Self {
            state: Mutex::default(),
            has_unsent: Notify::new(),
            room: Semaphore::new(MAX_REQUESTS),
        }
    }

    pub(in super::super) async fn ask<T: DeserializeOwned>(
        &self,
        request: &Request<'_>,
    ) -> Result<Result<T>, Missed> {
        let is_watch = matches!(request, Request::Watch(..));
        let _place = if is_watch { None } else { self.room.acquire().await.ok() };
        let (reply, replied) = oneshot::channel();
        self.send(request, Waiting { reply, is_watch })?;
        wire::decode(&replied.await.map_err(|_| Missed::Cut)??).map_err(|_| Missed::Cut)
    }

    /// Asks the owner for a sign of life, if a reply is due.
    pub(super) fn ping_if_waiting(&self) -> bool {
        let is_waiting = !self.state.lock().waiting.is_empty();
        let (reply, _) = oneshot::channel();
        is_waiting && self.send(&Request::Ping, Waiting { reply, is_watch: false }).is_ok()
    }

    fn send(&self, request: &Request<'_>, waiting: Waiting) -> Result<(), Missed> {
        let mut state = self.state.lock();
        state.ended.clone().map_or(Ok(()), Err)?;
        if waiting.is_watch && state.watches >= MAX_WATCHES {
            return Err(Missed::Unsent(Error::new(ErrorKind::Busy, "there are too many watches")));
        }
        let number = state.last_number + 1;
        let body = to_bytes(&(number, request));
        if body.len() > MAX_FRAME_BYTES {
            let message = format_args!("one request may take at most {MAX_FRAME_BYTES} bytes");
            return Err(Missed::Unsent(Error::invalid(message)));
        }
        let is_first = state.unsent.is_empty();
        wire::put_frame(&body, &mut state.unsent);
        state.last_number = number;
        state.watches += usize::from(waiting.is_watch);
        state.waiting.insert(number, waiting);
        drop(state);
        if is_first {
            self.has_unsent.notify_one();
        }
        Ok(())
    }

    /// Waits for frames to send.
    pub(super) async fn unsent(&self) -> Vec<u8> {
        loop {
            let frames = mem::take(&mut self.state.lock().unsent);
            if !frames.is_empty() {
                return frames;
            }
            self.has_unsent.notified().await;
        }
    }

    pub(super) fn deliver(&self, frame: BytesMut) -> io::Result<()> {
        let frame = frame.freeze();
        let (number, outcome) = postcard::take_from_bytes(&frame).map_err(io::Error::other)?;
        let mut state = self.state.lock();
        let waiting = state.waiting.remove(&number).ok_or(io::ErrorKind::InvalidData)?;
        state.watches -= usize::from(waiting.is_watch);
        drop(state);
        let _ = waiting.reply.send(Ok(frame.slice_ref(outcome)));
        Ok(())
    }

    pub(super) fn fail_all(&self, why: &Missed) {
        let mut state = self.state.lock();
        (state.unsent, state.watches) = (Vec::new(), 0);
        let waiting = mem::take(&mut state.waiting);
        drop(state);
        waiting.into_values().for_each(|waiting| drop(waiting.reply.send(Err(why.clone()))));
    }

    /// Fails every later request with `why`. Those that are waiting may have been sent only if a
    /// connection was open.
    pub(in super::super) fn end(&self, why: Missed) {
        self.state.lock().ended = Some(why.clone());
        self.fail_all(if matches!(why, Missed::NowOwner) { &why } else { &Missed::Cut });
    }
}
