//! Recognises a vault's directory, and keeps it to one owner.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::disk::{Disk, FileAccess, OsDisk, RESERVE_FILE, io_error, sync_directory};
use super::index::{SledHome, is_index_file};
use super::recovery::{INCOMPLETE_FILE, Site, is_vault_file};
use crate::backend::IfMissing;
use crate::error::{Error, ErrorKind, Result};

const INDEX_FOLDER: &str = "index";
pub(in crate::backend) const OWNER_FILE: &str = "playervault.lock";

/// A directory that this process owns until the value is dropped or the process dies.
pub(super) struct Directory {
    path: PathBuf,
    access: FileAccess,
    /// `None` only for a reader of a directory that has never had an owner.
    owner: Option<File>,
}

fn failed(error: io::Error) -> Error {
    io_error("cannot use the directory", &error)
}

fn not_a_directory() -> Error {
    Error::new(ErrorKind::Incompatible, "it is a file, not a directory")
}

impl Directory {
    pub(super) fn claim(path: &Path, if_missing: IfMissing, access: FileAccess) -> Result<Self> {
        // Absolute, because the game may change its working directory later.
        let path = std::path::absolute(path).map_err(Error::invalid)?;
        let disk = OsDisk { path: path.clone(), access };
        let names = match disk.list() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => match if_missing {
                IfMissing::Fail => {
                    return Err(Error::new(ErrorKind::NotFound, "the directory does not exist"));
                }
                IfMissing::Create => create(&path).map(|()| Vec::new()).map_err(failed)?,
            },
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => {
                return Err(not_a_directory());
            }
            listed => listed.map_err(failed)?,
        };
        if !names.iter().any(|name| name == OWNER_FILE || is_vault_file(name)) {
            if let Some(stranger) = names.iter().filter(|name| !is_clutter(name)).min() {
                let message =
                    format_args!("it is not a vault, and holds other files, such as {stranger:?}");
                return Err(Error::new(ErrorKind::Incompatible, message));
            }
            if if_missing == IfMissing::Fail {
                return Err(Error::new(ErrorKind::NotFound, "the directory holds no vault"));
            }
        }

        let writes = access == FileAccess::ReadWrite;
        let mut options = File::options();
        options.read(true).write(writes).create(writes).truncate(false);
        let owner = match options.open(path.join(OWNER_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && !writes => None,
            opened => Some(opened.map_err(failed)?),
        };
        owner.iter().try_for_each(File::try_lock).map_err(|error| match error {
            TryLockError::WouldBlock => {
                Error::new(ErrorKind::InUse, "it is in use by another process or open vault")
            }
            TryLockError::Error(error) => failed(error),
        })?;
        Ok(Self { path, access, owner })
    }

    pub(super) fn site(&self) -> Site {
        let disk = Arc::new(OsDisk { path: self.path.clone(), access: self.access });
        Site { disk, cold: Arc::new(SledHome(self.path.join(INDEX_FOLDER))) }
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is being started shares the handle.
        let _ = self.owner.iter().try_for_each(File::unlock);
    }
}

/// Makes the directory for a copy of a vault. If it exists, it must be empty.
pub(super) fn for_a_copy(path: &Path) -> Result<Arc<dyn Disk>> {
    let path = std::path::absolute(path).map_err(Error::invalid)?;
    if path.is_file() {
        return Err(not_a_directory());
    }
    if path
        .ancestors()
        .any(|folder| folder.ends_with(INDEX_FOLDER) && folder.with_file_name(OWNER_FILE).exists())
    {
        return Err(Error::invalid("it is in a vault's index, which may be deleted at any time"));
    }
    create(&path).map_err(failed)?;
    let disk = OsDisk { path, access: FileAccess::ReadWrite };
    let names = disk.names()?;
    if names.iter().any(|name| name == INCOMPLETE_FILE) {
        return Err(Error::invalid(
            "the directory holds a copy that is not finished; unless it is still being made, delete it first",
        ));
    }
    match names.iter().filter(|name| !is_clutter(name)).min() {
        Some(name) => {
            Err(Error::invalid(format_args!("the directory is not empty: it holds {name:?}")))
        }
        None => Ok(Arc::new(disk)),
    }
}

pub(super) fn files_of(path: &Path) -> impl Disk + use<> {
    OsDisk { path: path.into(), access: FileAccess::ReadWrite }
}

pub(super) fn is_made_by_a_vault(name: &str) -> bool {
    is_vault_file(name) || is_index_file(name) || [OWNER_FILE, RESERVE_FILE].contains(&name)
}

/// Whatever stays only wastes space.
pub(super) fn remove_index(path: &Path) {
    let _ = fs::remove_dir_all(path.join(INDEX_FOLDER));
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
