//! Accepts clients, and keeps each to one connection.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{AbortHandle, Abortable};
use futures_util::{SinkExt, StreamExt};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::super::socket::{Listener, ServerStream};
use super::super::wire::{self, Hello, MAX_FRAME_BYTES};
use super::connection;
use crate::backend::codec::to_bytes;
use crate::backend::embedded::Embedded;
use crate::error::Result;

/// Well within the usual limit of open files, which the engine and the game need too.
const MAX_CONNECTIONS: usize = 256;
const HELLO_WITHIN: Duration = Duration::from_secs(2);
const AFTER_A_FAILURE: Duration = Duration::from_secs(1);

/// Each client's newest connection.
type Connected = Mutex<HashMap<Uuid, (u64, AbortHandle)>>;

/// Listens from now on. If there can be no socket, the owner goes on alone and keeps trying.
pub(super) fn start(directory: PathBuf, engine: Arc<Embedded>) {
    let mut bound = Listener::bind(&directory).inspect_err(|error| {
        tracing::warn!(%error, "the vault has no socket, so no other process can use it");
    });
    tokio::spawn(async move {
        loop {
            match bound {
                Ok(listener) => return accept(listener, engine).await,
                Err(_) => sleep(AFTER_A_FAILURE).await,
            }
            bound = Listener::bind(&directory);
        }
    });
}

async fn accept(mut listener: Listener, engine: Arc<Embedded>) {
    let (connected, room) = (Arc::default(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    while let Ok(place) = room.clone().acquire_owned().await {
        match listener.accept().await {
            Ok(stream) => {
                let (engine, connected) = (engine.clone(), Arc::clone(&connected));
                tokio::spawn(async move {
                    if let Err(error) = greet_and_serve(stream, &engine, &connected).await {
                        tracing::debug!(%error, "a client was disconnected");
                    }
                    drop(place);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "a client could not be accepted");
                sleep(AFTER_A_FAILURE).await;
            }
        }
    }
}

async fn greet_and_serve(
    stream: ServerStream,
    engine: &Embedded,
    connected: &Connected,
) -> io::Result<()> {
    let mut frames = wire::frames(stream);
    let first = timeout(HELLO_WITHIN, frames.next()).await?.ok_or(io::ErrorKind::UnexpectedEof)?;
    let hello = Hello::read(&first?)?;
    let answer: Result<()> = hello.clone().map(drop);
    frames.send(to_bytes(&answer)).await?;
    let Ok(Hello { client, attempt, .. }) = hello else { return Ok(()) };

    // A commit that is left in an earlier connection must not apply after its resend was refused.
    let (abort, aborted) = AbortHandle::new_pair();
    {
        let mut connected = connected.lock();
        if connected.get(&client).is_some_and(|(newest, _)| *newest >= attempt) {
            return Ok(());
        }
        connected.insert(client, (attempt, abort)).iter().for_each(|(_, earlier)| earlier.abort());
    }
    frames.codec_mut().max_frame_bytes = MAX_FRAME_BYTES;
    let Ok(outcome) = Abortable::new(connection::serve(frames, engine), aborted).await else {
        return Ok(());
    };
    connected.lock().remove(&client);
    outcome
}
