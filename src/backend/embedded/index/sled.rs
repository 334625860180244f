//! sled, which is never trusted with anything that the log and the archive do not have.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tempfile::TempDir;

use super::super::disk::DiskFile;
use super::Heads;
use super::cold::{ColdHome, ColdIndex};
use crate::backend::Span;
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::record::Address;

/// sled's directory.
pub(in super::super) struct SledHome(pub(in super::super) PathBuf);

struct Sled {
    db: Option<sled::Db>,
    /// Its directory, if it is a copy.
    _scratch: Option<TempDir>,
}

/// sled counts only part of what it holds, and so uses several times this.
const CACHE_BYTES: u64 = 8 << 20;

/// sled panics on some disk errors.
fn guarded<T>(call: impl FnOnce() -> sled::Result<T>) -> Result<T> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Unavailable, format_args!("the index failed: {cause}"))
    };
    catch_panic("sled", call).map_err(|error| failed(&error))?.map_err(|error| failed(&error))
}

impl ColdHome for SledHome {
    fn open(&self) -> Result<Arc<dyn ColdIndex>> {
        Sled::open(&self.0, None)
    }

    fn open_copy(&self) -> Result<Arc<dyn ColdIndex>> {
        let scratch = guarded(|| Ok(TempDir::new()?))?;
        let path = scratch.path().join("index");
        guarded(|| Ok(copy_directory(&self.0, &path)?))?;
        Sled::open(&path, Some(scratch))
    }

    /// The old files are deleted unopened, as sled may panic on them or lose keys.
    fn create(&self) -> Result<Arc<dyn ColdIndex>> {
        guarded(|| Ok(unless_missing(fs::remove_dir_all(&self.0))?))?;
        guarded(|| Ok(create_private_directory(&self.0)?))?;
        self.open()
    }

    /// sled's background jobs outlive its handle.
    fn wait_until_closed(&self) -> io::Result<()> {
        let file = File::open(self.0.join("db"))?;
        for _ in 0..2000 {
            if file.try_lock().is_ok() {
                return file.unlock();
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    fn fingerprint(&self) -> io::Result<u32> {
        fingerprint(&self.0)
    }

    fn delete(&self) -> io::Result<()> {
        unless_missing(self.wait_until_closed())?;
        unless_missing(fs::remove_dir_all(&self.0)).map(drop)
    }

    fn files(&self) -> io::Result<Vec<(String, Arc<dyn DiskFile>)>> {
        let (mut files, mut folders) = (Vec::new(), vec![self.0.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in unless_missing(fs::read_dir(folder))?.into_iter().flatten() {
                let path = entry?.path();
                if path.is_dir() {
                    folders.push(path);
                } else if let Some(file) = unless_missing(File::open(&path))? {
                    let name = self.0.parent().and_then(|vault| path.strip_prefix(vault).ok());
                    files.push((name.unwrap_or(&path).display().to_string(), Arc::new(file) as _));
                }
            }
        }
        Ok(files)
    }
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

impl Sled {
    fn open(path: &Path, scratch: Option<TempDir>) -> Result<Arc<dyn ColdIndex>> {
        let db = guarded(|| sled::Config::new().path(path).cache_capacity(CACHE_BYTES).open())?;
        Ok(Arc::new(Self { db: Some(db), _scratch: scratch }))
    }

    fn with<T>(&self, call: impl FnOnce(&sled::Db) -> sled::Result<T>) -> Result<T> {
        guarded(|| call(self.db.as_ref().ok_or_else(|| io::Error::other("it is closed"))?))
    }
}

impl ColdIndex for Sled {
    fn get(&self, address: &Address) -> Result<Box<[u8]>> {
        self.with(|db| {
            Ok(db.get(address.as_str())?.map(|head| head.as_ref().into()).unwrap_or_default())
        })
    }

    fn scan(&self, span: &Span) -> Result<Vec<(Address, Box<[u8]>)>> {
        self.with(|db| {
            let mut found = Vec::new();
            for entry in span.take(db.range::<&str, _>(span.bounds())) {
                let (key, head) = entry?;
                found.push((
                    Address::from_text(&String::from_utf8_lossy(&key)),
                    head.as_ref().into(),
                ));
            }
            Ok(found)
        })
    }

    fn apply(&self, heads: &Heads) -> Result<()> {
        // Not as a batch, which would stop every reader in the process until it is done.
        self.with(|db| {
            for (address, head) in heads.iter() {
                if head.is_empty() {
                    db.remove(address.as_str())
                } else {
                    db.insert(address.as_str(), head)
                }?;
            }
            db.flush().map(drop)
        })
    }
}

impl Drop for Sled {
    fn drop(&mut self) {
        let db = self.db.take();
        let _ = catch_panic("sled", || drop(db));
    }
}

/// Heads hold keys, user ids and metadata, and sled leaves its files open to the machine's other users.
fn create_private_directory(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn copy_directory(from: &Path, to: &Path) -> io::Result<()> {
    create_private_directory(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            copy_directory(&from, &to)
        } else {
            fs::copy(from, to).map(drop)
        }
    })
}

/// A checksum of the names and contents of everything under `path`.
fn fingerprint(path: &Path) -> io::Result<u32> {
    let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut hasher = crc32fast::Hasher::new();
    let mut buffer = vec![0; 256 << 10];
    for entry in entries {
        hasher.update(entry.file_name().as_encoded_bytes());
        if entry.file_type()?.is_dir() {
            hasher.update(&fingerprint(&entry.path())?.to_le_bytes());
            continue;
        }
        let mut file = File::open(entry.path())?;
        while let read @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..read]);
        }
    }
    Ok(hasher.finalize())
}
