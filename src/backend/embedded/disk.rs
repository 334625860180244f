//! The only way to the files that hold the truth, so that a test can stand in for the disk.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, ErrorKind};

/// Files that are still being written whole have names that start with this.
pub(super) const UNFINISHED: &str = ".unfinished-";

pub(super) type Fill<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

/// One flat directory.
pub(super) trait Disk: Send + Sync {
    fn list(&self) -> io::Result<Vec<String>>;
    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>>;
    /// Creates or replaces a file, durably. A crash leaves the old file or the new one.
    fn write_whole(&self, name: &str, fill: Fill<'_>) -> io::Result<()>;
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Makes the list of files durable.
    fn sync(&self) -> io::Result<()>;
}

pub(super) trait DiskFile: Send + Sync {
    fn len(&self) -> io::Result<u64>;
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn truncate(&self, len: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;

    fn read_vec(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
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

/// The error for I/O that failed without changing anything.
pub(super) fn io_error(doing: impl std::fmt::Display, error: &io::Error) -> Error {
    let kind = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ErrorKind::DiskFull,
        _ => ErrorKind::Unavailable,
    };
    Error::new(kind, format_args!("{doing}: {error}"))
}

pub(super) struct OsDisk(pub(super) PathBuf);

impl Disk for OsDisk {
    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.0)?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(File::options().read(true).write(true).open(self.0.join(name))?))
    }

    fn write_whole(&self, name: &str, fill: Fill<'_>) -> io::Result<()> {
        let mut file = tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(&self.0)?;
        let mut buffered = BufWriter::with_capacity(64 << 10, file.as_file_mut());
        fill(&mut buffered)?;
        buffered.into_inner()?.sync_all()?;
        file.persist(self.0.join(name))?;
        self.sync()
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
    }

    fn sync(&self) -> io::Result<()> {
        sync_directory(&self.0)
    }
}

/// Windows cannot open a directory to sync it.
pub(super) fn sync_directory(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}

impl DiskFile for File {
    fn len(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    #[cfg(unix)]
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(self, buffer, offset)
    }

    #[cfg(unix)]
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::write_all_at(self, bytes, offset)
    }

    #[cfg(windows)]
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let len = buffer.len();
        let read = |done: usize| {
            std::os::windows::fs::FileExt::seek_read(
                self,
                &mut buffer[done..],
                offset + done as u64,
            )
        };
        repeat_until_done(len, read)
    }

    #[cfg(windows)]
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let write = |done: usize| {
            std::os::windows::fs::FileExt::seek_write(self, &bytes[done..], offset + done as u64)
        };
        repeat_until_done(bytes.len(), write)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}

#[cfg(windows)]
fn repeat_until_done(
    len: usize,
    mut transfer: impl FnMut(usize) -> io::Result<usize>,
) -> io::Result<()> {
    let mut done = 0;
    while done < len {
        match transfer(done)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            more => done += more,
        }
    }
    Ok(())
}
