//! Writes a file that appears whole or not at all.

use std::io;
use std::sync::Arc;

use super::{Disk, DiskFile, io_error};
use crate::error::{Error, Result};

/// Files that are still being written have names that start with this.
pub(in super::super) const UNFINISHED: &str = ".unfinished-";

const BUFFER_BYTES: usize = 256 << 10;
/// One long sync at the end would hold up the log's syncs.
const SYNC_EVERY: u64 = 4 << 20;

/// It is removed if it is dropped unfinished.
pub(in super::super) struct NewFile<'a> {
    disk: &'a dyn Disk,
    name: String,
    /// `None` once it has its name.
    temporary_name: Option<String>,
    file: Arc<dyn DiskFile>,
    buffer: Vec<u8>,
    written: u64,
    synced: u64,
}

fn failed(name: &str, error: &io::Error) -> Error {
    io_error(format_args!("cannot write {name}"), error)
}

impl<'a> NewFile<'a> {
    pub(in super::super) fn create(disk: &'a dyn Disk, name: &str) -> Result<Self> {
        let temporary = format!("{UNFINISHED}{name}");
        let file = disk.create(&temporary).map_err(|error| failed(name, &error))?;
        let (name, temporary_name) = (name.to_owned(), Some(temporary));
        Ok(Self { disk, name, temporary_name, file, buffer: Vec::new(), written: 0, synced: 0 })
    }

    pub(in super::super) fn len(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    pub(in super::super) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.buffer.extend_from_slice(bytes);
        if self.buffer.len() < BUFFER_BYTES {
            return Ok(());
        }
        self.flush(SYNC_EVERY).map_err(|error| failed(&self.name, &error))
    }

    fn flush(&mut self, may_stay_unsynced: u64) -> io::Result<()> {
        self.file.write_at(self.written, &self.buffer)?;
        self.written = self.len();
        self.buffer.clear();
        if self.written - self.synced > may_stay_unsynced {
            self.file.sync()?;
            self.synced = self.written;
        }
        Ok(())
    }

    /// Puts the file in place, durably, and returns its length. After an error it may be there.
    pub(in super::super) fn finish(mut self) -> Result<u64> {
        let mut put_in_place = || {
            self.flush(0)?;
            self.temporary_name.iter().try_for_each(|from| self.disk.rename(from, &self.name))?;
            self.temporary_name = None;
            self.disk.sync()
        };
        put_in_place().map_err(|error| failed(&self.name, &error))?;
        Ok(self.written)
    }
}

impl Drop for NewFile<'_> {
    fn drop(&mut self) {
        // The next open removes it if this fails.
        let _ = self.temporary_name.as_ref().map(|name| self.disk.remove(name));
    }
}

/// Creates or replaces a file, durably. A crash leaves the old file or the new one.
pub(in super::super) fn write_whole(disk: &dyn Disk, name: &str, bytes: &[u8]) -> Result<()> {
    let mut file = NewFile::create(disk, name)?;
    file.append(bytes)?;
    file.finish().map(drop)
}
