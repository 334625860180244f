//! Spreads one hot record over several keys.

use crate::error::{Error, Result};

/// The keys `<base>_0` to `<base>_<count - 1>`, and the rule that gives each id one of them.
///
/// An id's shard is the CRC-32 of its UTF-8, as zlib computes it, modulo the count. That is the same
/// on every platform, and will not change. Another count moves most ids, so choose it once.
///
/// ```
/// let votes = playervault::Shards::new("Votes", 16)?;
/// assert_eq!(votes.key_for("123456789"), "Votes_6");
/// assert_eq!(votes.keys().count(), 16);
/// # Ok::<(), playervault::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shards {
    base: String,
    count: u32,
}

impl Shards {
    /// `count` shards of the record `base`.
    ///
    /// # Errors
    /// `InvalidInput` if `count` is zero.
    pub fn new(base: impl Into<String>, count: u32) -> Result<Self> {
        let base = base.into();
        if count == 0 {
            return Err(Error::invalid(format_args!("{base:?} needs at least one shard")));
        }
        Ok(Self { base, count })
    }

    /// The key of the shard that `id` belongs to.
    pub fn key_for(&self, id: &str) -> String {
        self.key(crc32fast::hash(id.as_bytes()) % self.count)
    }

    /// The key of every shard, from number 0 on, for reading the whole record.
    pub fn keys(&self) -> impl Iterator<Item = String> {
        (0..self.count).map(|shard| self.key(shard))
    }

    fn key(&self, shard: u32) -> String {
        format!("{}_{shard}", self.base)
    }
}
