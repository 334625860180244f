//! How versions are laid out in an ordered key-value store.

use anyhow::{Context, Result};

use super::Put;
use crate::engines::{Access, Version};

/// For a merge tree. It sorts a key's versions together, newest first, so that the latest is one seek away.
pub fn sorted_key(key: &str, version: u64) -> Vec<u8> {
    [key.as_bytes(), &[0], &(!version).to_be_bytes()].concat()
}

/// The number of the version at `found`, if that is one of `key`.
pub fn sorted_version(key: &str, found: &[u8]) -> Option<u64> {
    let number = found.strip_prefix(key.as_bytes())?.strip_prefix(&[0])?;
    Some(!u64::from_be_bytes(number.try_into().ok()?))
}

/// For a B-tree, in which sorted versions would dirty a leaf for every save. Values are appended under a
/// rising id, and a small table points at the latest. Each links to the one before, or, where old versions
/// are read, is in an index.
#[derive(Clone, Copy)]
pub struct Appended {
    is_indexed: bool,
}

/// The tables of [`Appended`].
#[derive(Clone, Copy)]
pub enum Table {
    Values,
    Latest,
    Links,
}

impl Table {
    pub const NAMES: [&str; 3] = ["values", "latest", "links"];
}

/// An id and a version's number.
pub type Pointer = [u8; 16];

impl Appended {
    pub fn new(access: Access) -> Self {
        Self { is_indexed: access == Access::OldReads }
    }

    /// `previous` is what [`Table::Latest`] has for the key.
    pub fn write(
        self,
        id: u64,
        put: &Put,
        previous: Option<Pointer>,
        mut insert: impl FnMut(Table, &[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (id, key) = (id.to_be_bytes(), put.key.as_bytes());
        let pointer = [id, put.version.to_be_bytes()];
        insert(Table::Values, &id, &put.value)?;
        insert(Table::Latest, key, pointer.as_flattened())?;
        match previous {
            _ if self.is_indexed => {
                insert(Table::Links, &sorted_key(&put.key, put.version), pointer.as_flattened())
            }
            Some(previous) => insert(Table::Links, &id, &previous),
            None => Ok(()),
        }
    }

    /// The version's key in [`Table::Values`], and its number.
    pub fn find(
        self,
        key: &str,
        version: Version,
        get: impl Fn(Table, &[u8]) -> Result<Option<Pointer>>,
    ) -> Result<Option<([u8; 8], u64)>> {
        let mut next = match version {
            Version::Number(number) if self.is_indexed => {
                get(Table::Links, &sorted_key(key, number))?
            }
            _ => get(Table::Latest, key.as_bytes())?,
        };
        while let Some(pointer) = next {
            let (id, number) = pointer.split_first_chunk().context("a pointer is short")?;
            let number = u64::from_be_bytes(number.try_into()?);
            match version {
                Version::Number(wanted) if wanted != number => next = get(Table::Links, id)?,
                _ => return Ok(Some((*id, number))),
            }
        }
        Ok(None)
    }
}
