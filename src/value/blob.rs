//! Immutable bytes that are cheap to clone, and need no allocation while they are few.

use std::ops::Deref;

use bytes::Bytes;

/// Enough for any number and most keys, and leaves a `Blob` the size of `Bytes`.
const INLINE: usize = 23;

/// A live player's data is mostly out of the processor's cache. With small parts inline, a change
/// follows no pointer to a key or a number, and touches no count of references.
#[derive(Clone)]
pub(super) enum Blob {
    Inline { len: u8, bytes: [u8; INLINE] },
    Shared(Bytes),
}

impl Blob {
    pub(super) const EMPTY: Self = Self::Inline { len: 0, bytes: [0; INLINE] };

    #[inline]
    fn inline(few: &[u8]) -> Option<Self> {
        let mut bytes = [0; INLINE];
        bytes.get_mut(..few.len())?.copy_from_slice(few);
        Some(Self::Inline { len: few.len() as u8, bytes })
    }

    pub(super) fn copy_of(bytes: &[u8]) -> Self {
        Self::inline(bytes).unwrap_or_else(|| Self::Shared(Bytes::copy_from_slice(bytes)))
    }

    /// `part` must be a slice of these bytes. A large one keeps all of them alive.
    #[inline]
    pub(super) fn part(&self, part: &[u8]) -> Self {
        match self {
            Self::Shared(whole) if part.len() > INLINE => Self::Shared(whole.slice_ref(part)),
            _ => Self::copy_of(part),
        }
    }

    #[cfg(feature = "server")]
    pub(super) fn to_bytes(&self) -> Bytes {
        match self {
            Self::Inline { .. } => Bytes::copy_from_slice(self),
            Self::Shared(bytes) => bytes.clone(),
        }
    }
}

impl Deref for Blob {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Inline { len, bytes } => &bytes[..usize::from(*len)],
            Self::Shared(bytes) => bytes,
        }
    }
}

impl From<Bytes> for Blob {
    fn from(bytes: Bytes) -> Self {
        Self::inline(&bytes).unwrap_or(Self::Shared(bytes))
    }
}

impl From<Vec<u8>> for Blob {
    fn from(bytes: Vec<u8>) -> Self {
        Self::inline(&bytes).unwrap_or_else(|| Self::Shared(bytes.into()))
    }
}
