//! Reads around a disk's bad blocks, for when all that is left should be found.

use std::io;
use std::sync::Arc;

use super::{Disk, DiskFile};

const BLOCK: u64 = 4096;

/// A block that cannot be read comes back as zeros, which checksums then report as damage.
/// Nothing can be written through it.
pub(in super::super) struct Forgiving<T: ?Sized>(pub(in super::super) Arc<T>);

fn read_only<T>() -> io::Result<T> {
    Err(io::ErrorKind::ReadOnlyFilesystem.into())
}

impl Disk for Forgiving<dyn Disk> {
    fn list(&self) -> io::Result<Vec<String>> {
        self.0.list()
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(Forgiving(self.0.open(name)?)))
    }

    fn create(&self, _: &str) -> io::Result<Arc<dyn DiskFile>> {
        read_only()
    }

    fn rename(&self, _: &str, _: &str) -> io::Result<()> {
        read_only()
    }

    fn remove(&self, _: &str) -> io::Result<()> {
        read_only()
    }

    fn sync(&self) -> io::Result<()> {
        read_only()
    }

    fn available(&self) -> io::Result<u64> {
        self.0.available()
    }
}

impl DiskFile for Forgiving<dyn DiskFile> {
    fn len(&self) -> io::Result<u64> {
        self.0.len()
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        match self.0.read_at(offset, buffer) {
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => {}
            outcome => return outcome,
        }
        while !buffer.is_empty() {
            let len = buffer.len().min((BLOCK - offset % BLOCK) as usize);
            let block;
            (block, buffer) = buffer.split_at_mut(len);
            if self.0.read_at(offset, block).is_err() {
                block.fill(0);
            }
            offset += len as u64;
        }
        Ok(())
    }

    fn write_at(&self, _: u64, _: &[u8]) -> io::Result<()> {
        read_only()
    }

    fn truncate(&self, _: u64) -> io::Result<()> {
        read_only()
    }

    fn allocate(&self, _: u64) -> io::Result<()> {
        read_only()
    }

    fn sync(&self) -> io::Result<()> {
        read_only()
    }
}
