//! Shows whether the client that took out a lease is still alive.
//!
//! The client keeps a file in the directory locked, which the system ends when the process dies.
//! Unlike a connection, that outlasts the owner. So a new owner knows which leases to carry on.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use crate::backend::Write;
use crate::backend::codec::to_bytes;

const EXTENSION: &str = "pvclient";

/// Dropping it tells the owner that the client is gone.
pub(super) struct Presence {
    file: File,
    path: PathBuf,
}

/// A client's file, as the owner finds it.
pub(super) struct Sign {
    pub(super) path: PathBuf,
    /// `None` if a power cut has emptied the file.
    pub(super) renewal: Option<Write>,
    pub(super) is_alive: bool,
}

impl Presence {
    /// `renewal` is the write that takes the lease out.
    pub(super) fn show(directory: &Path, id: Uuid, renewal: &Write) -> io::Result<Self> {
        let path = directory.join(format!("{id}.{EXTENSION}"));
        // Under another name until it is locked, or the owner would take it for a dead client's.
        let mut new = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
        new.write_all(&to_bytes(renewal))?;
        // Shared, since on Windows nobody could read it otherwise.
        new.as_file().try_lock_shared()?;
        Ok(Self { file: new.persist(&path)?, path })
    }

    /// For a lease that has been given up.
    pub(super) fn withdraw(self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the handle.
        let _ = self.file.unlock();
    }
}

impl Sign {
    /// Those that cannot be read now are left out. Their leases lapse by themselves.
    pub(super) fn all_in(directory: &Path) -> Vec<Self> {
        let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|file| file.path());
        let is_sign = |path: &PathBuf| path.extension().is_some_and(|end| end == EXTENSION);
        paths.filter(is_sign).filter_map(|path| Self::read(path).ok()).collect()
    }

    fn read(path: PathBuf) -> io::Result<Self> {
        let renewal = postcard::from_bytes(&fs::read(&path)?).ok();
        let file = File::open(&path)?;
        let is_alive = match file.try_lock() {
            Ok(()) => file.unlock().map(|()| false)?,
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(error)) => return Err(error),
        };
        Ok(Self { path, renewal, is_alive })
    }
}
