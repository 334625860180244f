//! Tells an owner that is here to stay from one that is worth waiting for.
//!
//! A tool is worth waiting for, and so is any owner that is still recovering or already closing.
//! The others hold a lock on a file, which ends with their process.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

const RESIDENT_FILE: &str = "resident.lock";

pub(super) struct Residence {
    file: File,
    path: PathBuf,
}

impl Residence {
    /// The caller owns `directory`.
    pub(super) fn take(directory: &Path) -> io::Result<Self> {
        let path = directory.join(RESIDENT_FILE);
        // Under another name until it is locked, as someone who looks would be in the way.
        let new = tempfile::Builder::new().make_in(directory, |path| File::create_new(path))?;
        new.as_file().try_lock()?;
        Ok(Self { file: new.persist(&path)?, path })
    }

    pub(super) fn is_taken(directory: &Path) -> bool {
        File::open(directory.join(RESIDENT_FILE))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

impl Drop for Residence {
    fn drop(&mut self) {
        let _ = (fs::remove_file(&self.path), self.file.unlock());
    }
}
