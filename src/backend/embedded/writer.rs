//! The one thread that writes the log: append a group, sync, show it, acknowledge it.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use super::Engine;
use super::disk::io_error;
use super::gate::Submitted;
use super::index::Durable;
use super::log::{Appender, RecordBytes};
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
    fn write(&mut self, mut group: Vec<Submitted>) {
        let outcome = self.append_and_publish(&mut group);
        self.engine.gate.release(group.iter().flat_map(|commit| &commit.keys));
        for Submitted { staged, reply, .. } in group {
            // The commit stands whether or not anyone still waits for it.
            let _ = reply.send(outcome.clone().map(|()| staged.applied));
        }
    }

    fn append_and_publish(&mut self, group: &mut [Submitted]) -> Result<()> {
        let records = group.iter().flat_map(|commit| &commit.staged.records);
        let bytes: Vec<_> =
            records.map(|record| RecordBytes { meta: &record.meta, body: &record.body }).collect();
        let locations = self.appender.append(&bytes)?;

        let records = group.iter_mut().flat_map(|commit| commit.staged.records.drain(..));
        let durable = records.zip(locations).map(|(record, location)| {
            if record.logged.version().is_some() {
                self.engine.versions.remember(&record.logged.address, location, record.value);
            }
            Durable { logged: record.logged, old: record.old, location }
        });
        self.engine.index.publish(durable, self.appender.end())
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
        if let Err(error) = self.appender.close() {
            tracing::warn!(%error, "the log was not closed cleanly; the next open will recover it");
        }
        if let Some(running) = self.checkpoint.take() {
            let _ = running.join();
        }
        self.engine.index.close(self.appender.end());
    }
}
