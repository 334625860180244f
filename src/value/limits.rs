//! How large things may be.

use crate::error::{Error, Result};

/// The largest input that a vault accepts. Anything larger is refused when it is set.
///
/// Lowering a limit never makes stored data unreadable.
///
/// ```
/// let small = playervault::Limits::default().with_value_bytes(1 << 20);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Encoded size of one value. Default 16 MiB, at most 256 MiB.
    pub value_bytes: usize,
    /// Levels of nested maps and arrays in one value. Default 128, at most 256.
    pub depth: usize,
    /// Length of a store name, scope, key or receipt id. Default 255, at most 4,096.
    pub name_bytes: usize,
    /// Size of a record's metadata, and of its user ids. Default 4 KiB each, at most 64 KiB.
    pub metadata_bytes: usize,
}

impl Limits {
    /// The highest that each limit can be set.
    pub const MAX: Self =
        Self { value_bytes: 256 << 20, depth: 256, name_bytes: 4096, metadata_bytes: 64 << 10 };

    /// Sets [`value_bytes`](Self::value_bytes).
    #[must_use]
    pub fn with_value_bytes(self, value_bytes: usize) -> Self {
        Self { value_bytes, ..self }
    }

    /// Sets [`depth`](Self::depth).
    #[must_use]
    pub fn with_depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// Sets [`name_bytes`](Self::name_bytes).
    #[must_use]
    pub fn with_name_bytes(self, name_bytes: usize) -> Self {
        Self { name_bytes, ..self }
    }

    /// Sets [`metadata_bytes`](Self::metadata_bytes).
    #[must_use]
    pub fn with_metadata_bytes(self, metadata_bytes: usize) -> Self {
        Self { metadata_bytes, ..self }
    }

    pub(crate) fn check_size(&self, bytes: usize) -> Result<()> {
        within("the value", bytes, self.value_bytes)
    }

    pub(crate) fn check_depth(&self, levels: usize) -> Result<()> {
        if levels <= self.depth {
            return Ok(());
        }
        let limit = self.depth;
        Err(Error::invalid(format_args!(
            "the value is nested deeper than the limit of {limit} levels"
        )))
    }
}

#[cfg(feature = "server")]
impl Limits {
    pub(crate) fn check_name(&self, what: &str, name: &str) -> Result<()> {
        if name.is_empty() {
            return Err(Error::invalid(format_args!("{what} is empty")));
        }
        within(what, name.len(), self.name_bytes)?;
        // NUL separates the parts of an address.
        if name.contains('\0') {
            return Err(Error::invalid(format_args!("{what} {name:?} contains a NUL character")));
        }
        Ok(())
    }

    pub(crate) fn check_metadata(&self, what: &str, bytes: usize) -> Result<()> {
        within(what, bytes, self.metadata_bytes)
    }

    pub(crate) fn check_settings(&self) -> Result<()> {
        let listed = |l: &Self| [l.value_bytes, l.depth, l.name_bytes, l.metadata_bytes];
        if listed(self).iter().zip(listed(&Self::MAX)).all(|(set, max)| (1..=max).contains(set)) {
            return Ok(());
        }
        Err(Error::invalid(format_args!("each limit must be between 1 and {:?}", Self::MAX)))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { value_bytes: 16 << 20, depth: 128, name_bytes: 255, metadata_bytes: 4 << 10 }
    }
}

fn within(what: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes <= limit {
        return Ok(());
    }
    Err(Error::invalid(format_args!("{what} takes {bytes} bytes, over the limit of {limit}")))
}
