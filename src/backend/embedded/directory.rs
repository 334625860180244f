//! Recognises a vault's directory, and keeps it to one owner.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::{Disk, OsDisk, UNFINISHED, io_error, sync_directory};
use super::log;
use crate::error::{Error, ErrorKind, Result};

const OWNER_FILE: &str = "playervault.lock";

/// What to do where there is no vault yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

/// A directory that this process owns until the value is dropped or the process dies.
pub(super) struct Directory {
    path: PathBuf,
    owner: File,
}

impl Directory {
    pub(super) fn claim(path: &Path, if_missing: IfMissing) -> Result<Self> {
        let failed = |error| io_error("cannot use the directory", &error);
        // Absolute, because the game may change its working directory later.
        let path = std::path::absolute(path).map_err(Error::invalid)?;
        let disk = OsDisk(path.clone());
        let names = match disk.list() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => match if_missing {
                IfMissing::Fail => {
                    return Err(Error::new(ErrorKind::NotFound, "the directory does not exist"));
                }
                IfMissing::Create => create(&path).map(|()| Vec::new()).map_err(failed)?,
            },
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                return Err(Error::new(ErrorKind::Incompatible, "it is a file, not a directory"));
            }
            listed => listed.map_err(failed)?,
        };
        if !names.iter().any(|name| name == OWNER_FILE || log::is_log_file(name)) {
            if let Some(stranger) = names.iter().filter(|name| !is_clutter(name)).min() {
                let message =
                    format_args!("it is not a vault, and holds other files, such as {stranger:?}");
                return Err(Error::new(ErrorKind::Incompatible, message));
            }
            if if_missing == IfMissing::Fail {
                return Err(Error::new(ErrorKind::NotFound, "the directory holds no vault"));
            }
        }

        let owner = File::options()
            .create(true)
            .truncate(false)
            .write(true)
            .open(path.join(OWNER_FILE))
            .map_err(failed)?;
        owner.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                Error::new(ErrorKind::InUse, "it is in use by another process or open vault")
            }
            TryLockError::Error(error) => failed(error),
        })?;
        for leftover in names.iter().filter(|name| name.starts_with(UNFINISHED)) {
            // It only wastes space if this fails.
            let _ = disk.remove(leftover);
        }
        Ok(Self { path, owner })
    }

    pub(super) fn disk(&self) -> Arc<dyn Disk> {
        Arc::new(OsDisk(self.path.clone()))
    }

    pub(super) fn index_path(&self) -> PathBuf {
        self.path.join("index")
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the handle.
        let _ = self.owner.unlock();
    }
}

/// What file systems, file managers and version control leave in an empty directory.
fn is_clutter(name: &str) -> bool {
    ["lost+found", ".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".keep", ".gitignore"]
        .contains(&name)
}

/// Creates `path` and its missing parents so that they survive a power cut.
fn create(path: &Path) -> io::Result<()> {
    let missing = path.ancestors().take_while(|ancestor| !ancestor.exists()).count();
    fs::create_dir_all(path)?;
    path.ancestors().skip(1).take(missing).try_for_each(sync_directory)
}
