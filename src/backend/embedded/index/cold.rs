//! The two small traits behind which sled is kept.

use std::io;
use std::sync::Arc;

use super::super::disk::DiskFile;
use super::Heads;
use crate::backend::Span;
use crate::error::Result;
use crate::record::Address;

/// An ordered map from addresses to encoded heads, too large for memory.
pub(in super::super) trait ColdIndex: Send + Sync {
    /// Empty if the key is absent.
    fn get(&self, address: &Address) -> Result<Box<[u8]>>;
    fn scan(&self, span: &Span) -> Result<Vec<(Address, Box<[u8]>)>>;
    /// Writes `heads`, removing the keys whose head is empty.
    fn apply(&self, heads: &Heads) -> Result<()>;

    /// Every head, in memory.
    fn load(&self) -> Result<Heads> {
        let mut all = Heads::default();
        self.scan(&Span::all(usize::MAX))?
            .iter()
            .for_each(|(address, head)| all.set(address, head));
        Ok(all)
    }
}

/// Where a cold index is stored.
pub(in super::super) trait ColdHome: Send + Sync {
    fn open(&self) -> Result<Arc<dyn ColdIndex>>;
    /// Opens a copy, since even reading changes sled's files.
    fn open_copy(&self) -> Result<Arc<dyn ColdIndex>>;
    /// Starts afresh.
    fn create(&self) -> Result<Arc<dyn ColdIndex>>;
    /// Returns once an index that has been dropped has let go of its files.
    fn wait_until_closed(&self) -> io::Result<()>;
    /// A checksum of all that is stored.
    fn fingerprint(&self) -> io::Result<u32>;
    /// Deletes all that is stored, once an index that has been dropped has let go of it.
    fn delete(&self) -> io::Result<()>;
    /// Each file, with its path within the vault.
    fn files(&self) -> io::Result<Vec<(String, Arc<dyn DiskFile>)>>;
}
