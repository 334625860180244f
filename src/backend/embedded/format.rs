//! What all of a vault's files have in common. Integers in frames are little-endian.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::corrupt;
pub(super) use crate::backend::codec::encode;
use crate::error::{Error, ErrorKind, Result};

const FORMAT: u32 = 1;
/// A magic word, the format and a checksum. Every later format starts the same way, which tells a
/// newer file from a damaged one.
pub(super) const PREAMBLE_LEN: usize = 16;

pub(super) type Magic = &'static [u8; 8];

pub(super) fn preamble(magic: Magic) -> Vec<u8> {
    let mut out = [&magic[..], &FORMAT.to_le_bytes()].concat();
    Salt::NONE.seal(0, &mut out, 0);
    out
}

/// Checks the start of the file `name`.
pub(super) fn check_preamble(magic: Magic, bytes: &[u8], name: &str) -> Result<()> {
    let format = || {
        let fields = Salt::NONE.unseal(0, bytes.get(..PREAMBLE_LEN)?)?;
        Some(u32::from_le_bytes(fields.strip_prefix(magic)?.try_into().ok()?))
    };
    match format() {
        Some(FORMAT) => Ok(()),
        Some(format) => Err(Error::new(
            ErrorKind::Incompatible,
            format_args!(
                "{name} has format {format}, and this version of playervault reads format {FORMAT}; \
                 use a newer version"
            ),
        )),
        None => Err(corrupt(format_args!("the start of {name} is damaged"))),
    }
}

/// A preamble, one value and a checksum: a small file, or a header.
pub(super) fn frame(magic: Magic, value: &impl Serialize) -> Vec<u8> {
    let mut out = preamble(magic);
    encode(value, &mut out);
    Salt::NONE.seal(0, &mut out, PREAMBLE_LEN);
    out
}

pub(super) fn unframe<T: DeserializeOwned>(magic: Magic, bytes: &[u8], name: &str) -> Result<T> {
    check_preamble(magic, bytes, name)?;
    (bytes.get(PREAMBLE_LEN..))
        .and_then(|sealed| postcard::from_bytes(Salt::NONE.unseal(0, sealed)?).ok())
        .ok_or_else(|| corrupt(format_args!("the header of {name} is damaged")))
}

/// Checksums start from their file's salt and the offset of what they cover. So bytes that are
/// stale, misplaced, or part of a player's value never pass as ours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Salt(pub(super) u32);

impl Salt {
    pub(super) const NONE: Self = Self(0);

    fn checksum(self, offset: u32, bytes: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.0 ^ offset);
        hasher.update(bytes);
        hasher.finalize().to_le_bytes()
    }

    /// Appends the checksum of what `out` holds from `start` on.
    pub(super) fn seal(self, offset: u32, out: &mut Vec<u8>, start: usize) {
        out.extend(self.checksum(offset, &out[start..]));
    }

    /// What is before the checksum that ends `sealed`, if that matches.
    pub(super) fn unseal(self, offset: u32, sealed: &[u8]) -> Option<&[u8]> {
        let (content, checksum) = sealed.split_last_chunk::<4>()?;
        self.vouches(offset, content, checksum).then_some(content)
    }

    /// Whether the checksum of `content` starts with `check`.
    pub(super) fn vouches(self, offset: u32, content: &[u8], check: &[u8]) -> bool {
        #[cfg(fuzzing)]
        if super::fuzzing::IGNORES_CHECKSUMS.get() {
            return true;
        }
        self.checksum(offset, content).starts_with(check)
    }
}

pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(undecodable)
}

pub(super) fn undecodable(error: postcard::Error) -> Error {
    corrupt(format_args!("stored data is damaged, though its checksum fits: {error}"))
}
