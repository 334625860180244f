//! Opening: take the best saved index, find the log's end, and replay what lies between.

use std::path::PathBuf;
use std::sync::Arc;

use super::Settings;
use super::disk::Disk;
use super::index::{Durable, Index};
use super::log::{Appender, Segments, replay, settle_tail};
use super::logged::{self, Logged};
use crate::error::Result;
use crate::host::Host;

pub(super) struct Recovered {
    pub(super) segments: Arc<Segments>,
    pub(super) appender: Appender,
    pub(super) index: Index,
}

pub(super) fn recover(
    disk: Arc<dyn Disk>,
    index_path: PathBuf,
    settings: Settings,
    host: &Host,
) -> Result<Recovered> {
    let segments = Arc::new(Segments::open(disk.clone(), host.random.clone())?);
    let index =
        Index::open(disk, index_path, &segments, settings.checkpoint_bytes, host.clock.clone());
    let from = index.position();
    let catch_up = || {
        let end = settle_tail(&segments, from)?;
        replay(&segments, from, end, |meta, location| {
            let logged: Logged = logged::decode(meta)?;
            let old = index.get(&logged.address)?;
            index.publish([Durable { logged, old, location }], end)
        })?;
        Appender::new(segments.clone(), end, settings.segment_bytes)
    };
    match catch_up() {
        Ok(appender) => Ok(Recovered { segments, appender, index }),
        Err(error) => {
            index.abandon();
            Err(error)
        }
    }
}
