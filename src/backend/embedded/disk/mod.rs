//! The only way to the files that hold the truth, so that a simulation can stand in for the disk.

mod forgiving;
mod new_file;
mod open_files;
mod os;
mod simulated;
mod space;

use std::io;
use std::sync::Arc;

pub(super) use forgiving::Forgiving;
pub(super) use new_file::{NewFile, UNFINISHED, write_whole};
pub(super) use open_files::OpenFiles;
pub(super) use os::{FileAccess, OsDisk, sync_directory};
pub(super) use simulated::Mount;
pub use simulated::{Crash, SimulatedDisk};
pub(super) use space::{RESERVE_FILE, Sizes, Space};

use super::corrupt;
use crate::error::{Error, ErrorKind, Result};

/// One flat directory. A change to its list of files is durable only after [`sync`](Self::sync).
pub(super) trait Disk: Send + Sync {
    fn list(&self) -> io::Result<Vec<String>>;
    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>>;
    /// An empty file, in place of any that has this name.
    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>>;
    fn rename(&self, from: &str, to: &str) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// Free bytes.
    fn available(&self) -> io::Result<u64>;

    fn names(&self) -> Result<Vec<String>> {
        self.list().map_err(|error| io_error("cannot list the files", &error))
    }

    fn read_whole(&self, name: &str) -> Result<Vec<u8>> {
        self.open(name).and_then(|file| file.read_rest(0)).map_err(|error| read_error(name, &error))
    }
}

pub(super) trait DiskFile: Send + Sync {
    fn len(&self) -> io::Result<u64>;
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn truncate(&self, len: u64) -> io::Result<()>;
    /// Takes up at least `len` bytes of the disk, without writing them.
    fn allocate(&self, len: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;

    fn read_vec(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        /// A longer read is first checked against the file, in case its length is a lie.
        const TRUSTED_LEN: usize = 1 << 20;
        if len > TRUSTED_LEN && offset.saturating_add(len as u64) > self.len()? {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut bytes = vec![0; len];
        self.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// Everything from `offset` on.
    fn read_rest(&self, offset: u64) -> io::Result<Vec<u8>> {
        let len = self.len()?.checked_sub(offset).ok_or(io::ErrorKind::UnexpectedEof)?;
        self.read_vec(offset, usize::try_from(len).map_err(io::Error::other)?)
    }
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// The error for I/O that failed without changing anything.
pub(in crate::backend) fn io_error(doing: impl std::fmt::Display, error: &io::Error) -> Error {
    let kind = if is_full(error) { ErrorKind::DiskFull } else { ErrorKind::Unavailable };
    Error::new(kind, format_args!("{doing}: {error}"))
}

/// The error for a file that should have held what was asked of it.
pub(super) fn read_error(name: &str, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => corrupt(format_args!("{name} is missing")),
        io::ErrorKind::UnexpectedEof => corrupt(format_args!("{name} is cut short")),
        _ => io_error(name, error),
    }
}

/// Files that are named by a number and an extension.
#[derive(Clone, Copy)]
pub(super) struct Series(pub(super) &'static str);

impl Series {
    pub(super) fn name(self, number: u32) -> String {
        format!("{number:08}.{}", self.0)
    }

    pub(super) fn number(self, name: &str) -> Option<u32> {
        name.split_once('.')?.0.parse().ok().filter(|number| self.name(*number) == name)
    }
}
