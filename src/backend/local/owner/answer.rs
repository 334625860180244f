//! Carries out a client's request on the engine.

use std::time::Duration;

use futures_util::StreamExt;
use serde::Serialize;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::super::wire::{Listed, MAX_FRAME_BYTES, Request};
use crate::backend::codec::to_bytes;
use crate::backend::embedded::Embedded;
use crate::backend::transfer::Dump;
use crate::backend::{Backend, Upkeep};
use crate::error::{Error, Result};

/// A client does not say when it has stopped watching.
const WATCH_FOR: Duration = Duration::from_secs(2);

/// What one connection works with.
pub(super) struct Desk<'a> {
    engine: &'a Embedded,
    dump: Mutex<Option<Dump>>,
}

fn reply(number: u64, outcome: Result<impl Serialize>) -> Vec<u8> {
    let frame = to_bytes(&(number, outcome));
    if frame.len() <= MAX_FRAME_BYTES {
        return frame;
    }
    to_bytes(&(number, Err::<(), _>(Error::invalid("the reply is too large for the socket"))))
}

impl<'a> Desk<'a> {
    pub(super) fn new(engine: &'a Embedded) -> Self {
        Self { engine, dump: Mutex::new(None) }
    }

    /// The frame that answers request `number`.
    pub(super) async fn answer(&self, number: u64, request: Request<'static>) -> Vec<u8> {
        if let refused @ Err(_) = request.check() {
            return reply(number, refused);
        }
        let engine = self.engine;
        match &request {
            Request::Ping => reply(number, Ok(())),
            Request::Read(address, fetch) => reply(number, engine.read(address, *fetch).await),
            Request::ReadVersion(address, at) => {
                reply(number, engine.read_version(address, *at).await)
            }
            Request::History(address, range) => {
                let infos = engine.history(address, range).await;
                reply(number, infos.map(|infos| Vec::from_iter(infos.into_iter().map(Listed))))
            }
            Request::ScanRecords(scan) => reply(number, engine.scan_records(scan).await),
            Request::ScanStores(scan) => reply(number, engine.scan_stores(scan).await),
            Request::ReadEntry(address) => reply(number, engine.read_entry(address).await),
            Request::ScanEntries(scan) => reply(number, engine.scan_entries(scan).await),
            Request::ListEntries(span) => reply(number, engine.list_entries(span).await),
            Request::CountEntries(span) => reply(number, engine.count_entries(span).await),
            Request::Commit(commit) => reply(number, engine.commit(commit).await),
            Request::Watch(watched) => {
                let watch = Box::pin(timeout(WATCH_FOR, engine.watch(watched)));
                reply(number, watch.await.map_or(Ok(false), |heard| heard.map(|()| true)))
            }
            Request::Compact => reply(number, engine.compact().await),
            Request::Verify => reply(number, engine.verify().await),
            Request::Backup(to) => reply(number, engine.backup(to).await),
            Request::Salvage(to) => reply(number, engine.salvage(to).await),
            Request::Purge(patterns) => reply(number, engine.purge(patterns).await),
            Request::FindRemnants(patterns) => reply(number, engine.find_remnants(patterns).await),
            Request::StartDump => {
                *self.dump.lock().await = Some(engine.dump());
                reply(number, Ok(()))
            }
            Request::NextOfDump => match &mut *self.dump.lock().await {
                Some(dump) => reply(number, dump.next().await.transpose()),
                None => reply(number, Err::<(), _>(super::super::cut_off())),
            },
        }
    }
}
