//! The one thread that writes the log: it appends each group, syncs it, and hands it over.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::Engine;
use super::disk::io_error;
use super::gate::Submitted;
use super::log::{Appender, RecordBytes};
use super::publish::Written;
use crate::error::Result;

struct Writer {
    engine: Arc<Engine>,
    appender: Appender,
    checkpoint: Option<JoinHandle<()>>,
}

pub(super) fn spawn(engine: Arc<Engine>, appender: Appender) -> Result<JoinHandle<()>> {
    let mut writer = Writer { engine, appender, checkpoint: None };
    let run = move || {
        writer.start_checkpoint_if_due();
        while let Some(group) = writer.engine.gate.next_group() {
            writer.write(group);
            writer.start_checkpoint_if_due();
        }
        writer.close();
    };
    let thread = thread::Builder::new().name("playervault-log".into());
    thread.spawn(run).map_err(|error| io_error("cannot start the log writer", &error))
}

impl Writer {
    fn write(&mut self, commits: Vec<Submitted>) {
        let records = commits.iter().flat_map(|commit| &commit.staged.records);
        let bytes: Vec<_> =
            records.map(|record| RecordBytes { meta: &record.meta, body: &record.body }).collect();
        let outcome =
            self.appender.append(&bytes).map(|locations| (locations, self.appender.end()));
        self.engine.hand_over(Written { commits, outcome });
    }

    fn start_checkpoint_if_due(&mut self) {
        if !self.engine.index.checkpoint_is_due()
            || self.checkpoint.as_ref().is_some_and(|running| !running.is_finished())
        {
            return;
        }
        let index = self.engine.index.clone();
        let thread = thread::Builder::new().name("playervault-index".into());
        // If no thread can be had, the next group tries again.
        self.checkpoint = thread.spawn(move || index.checkpoint()).ok();
    }

    fn close(mut self) {
        self.engine.publish_waiting();
        if let Err(error) = self.appender.close() {
            tracing::warn!(%error, "the log was not closed cleanly; the next open will recover it");
        }
        if let Some(running) = self.checkpoint.take() {
            let _ = running.join();
        }
        self.engine.index.close(self.appender.end());
    }
}
