//! Opening: take the best saved index, find the log's end, and replay what lies between.

use std::path::PathBuf;
use std::sync::Arc;

use super::Settings;
use super::corrupt;
use super::disk::{Disk, io_error};
use super::index::{Durable, Index, is_index_file};
use super::log::{Appender, Segments, is_log_file, replay, settle_tail};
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
    let names = disk
        .sync()
        .and_then(|()| disk.list())
        .map_err(|error| io_error("cannot list the files", &error))?;
    if !names.iter().any(|name| is_log_file(name)) && names.iter().any(|name| is_index_file(name)) {
        return Err(corrupt("it has an index, but its log files are gone"));
    }
    let segments = Arc::new(Segments::open(disk.clone(), &names, host.random.clone())?);
    let index =
        Index::open(disk, index_path, &segments, settings.checkpoint_bytes, host.clock.clone());
    let from = index.position();
    let catch_up = || {
        let end = settle_tail(&segments, from)?;
        replay(&segments, from, end, |meta, location| {
            let logged: Logged = logged::decode(meta)?;
            let old = index.get(&logged.address)?;
            index.publish([Durable { logged, old, location }], end);
            Ok(())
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
