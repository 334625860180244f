//! A version's value as it is stored, and how a run of those adds up to a value.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::delta::rebuild;
use crate::record::VersionInfo;
use crate::value::Limits;

/// No LZ4 block expands by more.
const MAX_EXPANSION: usize = 255;

/// How a stored body holds its value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Form {
    Tombstone,
    Plain,
    Lz4,
    /// Splices against the version before.
    Delta,
    /// The value was found damaged when it was copied.
    Lost,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Body {
    Tombstone,
    Whole(Bytes),
    /// Splices against the version before, which give `len` bytes.
    Delta {
        splices: Bytes,
        len: usize,
    },
    Lost,
}

impl Body {
    /// `Lost` if `bytes` are not what `form` and `info` say.
    pub(crate) fn unpack(form: Form, bytes: Bytes, info: &VersionInfo) -> Self {
        match (form, info.size.map(|size| size as usize)) {
            (Form::Tombstone, None) => Self::Tombstone,
            (_, Some(len)) if len > Limits::MAX.value_bytes => Self::Lost,
            (Form::Plain, Some(len)) if len == bytes.len() => Self::Whole(bytes),
            (Form::Lz4, Some(len)) => {
                decompress(&bytes, len).map_or(Self::Lost, |value| Self::Whole(value.into()))
            }
            (Form::Delta, Some(len)) => Self::Delta { splices: bytes, len },
            _ => Self::Lost,
        }
    }

    pub(crate) fn into_parts(self) -> (Form, Bytes) {
        match self {
            Self::Tombstone => (Form::Tombstone, Bytes::new()),
            Self::Whole(value) => (Form::Plain, value),
            Self::Delta { splices, .. } => (Form::Delta, splices),
            Self::Lost => (Form::Lost, Bytes::new()),
        }
    }
}

/// The `len` bytes in an LZ4 block. A `len` that cannot be true allocates nothing.
pub(crate) fn decompress(block: &[u8], len: usize) -> Option<Vec<u8>> {
    (len / MAX_EXPANSION <= block.len())
        .then(|| lz4_flex::block::decompress(block, len).ok())?
        .filter(|bytes| bytes.len() == len)
}

/// Follows consecutive versions, and builds a value only when it is asked for.
#[derive(Default)]
pub(crate) struct Rebuilder {
    base: Option<Bytes>,
    deltas: Vec<Bytes>,
    len: usize,
}

impl Rebuilder {
    pub(crate) fn advance(&mut self, body: Body) {
        match body {
            Body::Delta { splices, len } => {
                self.deltas.push(splices);
                self.len = len;
            }
            Body::Whole(value) => self.restart(Some(value)),
            Body::Tombstone | Body::Lost => self.restart(None),
        }
    }

    fn restart(&mut self, base: Option<Bytes>) {
        self.base = base;
        self.deltas.clear();
    }

    /// The value of the last version, unless it has none or it cannot be rebuilt.
    pub(crate) fn value(&mut self) -> Option<Bytes> {
        if !self.deltas.is_empty() {
            let chain: Vec<_> = self.deltas.iter().map(|delta| &delta[..]).collect();
            let value = self.base.as_ref().and_then(|base| rebuild(base, &chain, self.len));
            self.restart(value.map(Bytes::from));
        }
        self.base.clone()
    }
}
