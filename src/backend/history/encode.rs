//! Chooses how a new version is stored: as a delta where that pays, and else whole.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Form;
use crate::backend::{Content, NewVersion, Write};
use crate::delta::{Splices, compare, fits, rebuild};
use crate::error::{Error, Result};
use crate::host::Time;
use crate::record::{Address, VersionInfo};
use crate::value::Document;

/// A smaller value is stored as it is: nothing could save more than its instructions cost.
pub(crate) const TINY: usize = 64;

/// The deltas since the last full copy.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Chain {
    deltas: u32,
    bytes: u64,
}

/// A key's newest version, on which the next one may rest.
pub(crate) trait Current {
    fn info(&self) -> &VersionInfo;

    /// `None` if no further delta may rest on it.
    fn chain(&self) -> Option<Chain>;

    /// It is asked for only if it is needed.
    fn value(&self) -> Result<Option<Document>>;
}

pub(crate) struct Encoded {
    pub(crate) form: Form,
    pub(crate) body: Bytes,
    /// The new value, if it is at hand and worth caching.
    pub(crate) value: Option<Document>,
}

impl Chain {
    /// The chain that ends in one more version, which takes `bytes` in storage.
    pub(crate) fn after(self, form: Form, bytes: u64) -> Self {
        match form {
            Form::Delta => Self { deltas: self.deltas + 1, bytes: self.bytes + bytes },
            _ => Self::default(),
        }
    }

    /// Whether one more delta may follow version `number`.
    fn has_room(self, address: &Address, number: u64, len: usize) -> bool {
        len >= TINY
            && !is_full_copy_due(address, number, len)
            && u64::from(self.deltas) < longest_chain(len)
            && self.bytes < 4 * len as u64
    }
}

/// A read costs one access for each delta, so large values, which are slow to decode and costly to
/// copy anyway, get longer chains.
fn longest_chain(len: usize) -> u64 {
    (len as u64 / 768).next_power_of_two().clamp(32, 256)
}

/// Whether a value of `len` bytes that follows version `number` is stored whole, however little has changed.
pub(crate) fn is_full_copy_due(address: &Address, number: u64, len: usize) -> bool {
    // Each key has its own phase, or players who joined together would all be copied together.
    let phase = u64::from(crc32fast::hash(address.as_str().as_bytes()));
    number.wrapping_add(phase).is_multiple_of(longest_chain(len))
}

/// The version that `write` makes at `time`.
pub(crate) fn next_version(
    write: &Write,
    new: &NewVersion,
    current: Option<impl Current>,
    time: Time,
) -> Result<(VersionInfo, Encoded)> {
    let base = current.as_ref().filter(|current| current.info().size.is_some());
    let can_extend = |len| {
        let has_room = |base: &_| {
            Some(Current::chain(base)?.has_room(&write.address, Current::info(base).number, len))
        };
        base.and_then(has_room).unwrap_or(false)
    };
    let (size, encoded) = match &new.content {
        Content::Tombstone => {
            (None, Encoded { form: Form::Tombstone, body: Bytes::new(), value: None })
        }
        Content::Full(value) => {
            let len = value.as_msgpack().len();
            // If the old value is damaged, a full copy makes the key readable again.
            let old = base.filter(|_| can_extend(len)).and_then(|base| base.value().ok()?);
            (Some(len as u32), Encoded::of(value.clone(), old))
        }
        Content::Splices(_) if write.revision.is_none() => {
            return Err(Error::invalid("splices need a revision"));
        }
        Content::Splices(splices) => {
            (Some(splices.len as u32), encode_splices(splices, base, can_extend(splices.len))?)
        }
    };
    Ok((new.annotations.follow(current.as_ref().map(Current::info), time, size), encoded))
}

fn encode_splices(
    splices: &Splices,
    base: Option<&impl Current>,
    extends: bool,
) -> Result<Encoded> {
    let misfit = || Error::invalid("the splices do not fit the stored value");
    let base = base
        .filter(|base| fits(&splices.encoded, base.info().size.unwrap_or(0) as usize, splices.len))
        .ok_or_else(misfit)?;
    // Large splices are often a list that was set whole with one element changed. Comparing costs
    // a pass over the value, which is then in proportion.
    if extends && splices.encoded.len() <= (splices.len / 16).max(256) {
        return Ok(Encoded { form: Form::Delta, body: splices.encoded.clone(), value: None });
    }
    let old = base.value()?.ok_or_else(misfit)?;
    let new = rebuild(old.as_msgpack(), &[&splices.encoded], splices.len).ok_or_else(misfit)?;
    let encoded = Encoded::of(Document::trusted(new.into()), extends.then_some(old));
    // A writer of splices has the value itself, and will not read it back.
    Ok(Encoded { value: None, ..encoded })
}

/// Past a third, a delta saves little over compression and only lengthens the chain.
pub(crate) fn delta_if_it_pays(old: &[u8], new: &[u8]) -> Option<Splices> {
    (new.len() >= TINY).then(|| compare(old, new, new.len() / 3))?
}

impl Encoded {
    /// `value` as a delta against `old` if that pays, and else whole.
    pub(crate) fn of(value: Document, old: Option<Document>) -> Self {
        let bytes = value.as_msgpack();
        if let Some(splices) = old.and_then(|old| delta_if_it_pays(old.as_msgpack(), bytes)) {
            return Self { form: Form::Delta, body: splices.encoded, value: Some(value) };
        }
        let compressed = (bytes.len() >= TINY).then(|| lz4_flex::block::compress(bytes));
        let (form, body) = match compressed.filter(|compressed| compressed.len() < bytes.len()) {
            Some(compressed) => (Form::Lz4, compressed.into()),
            None => (Form::Plain, value.to_bytes()),
        };
        Self { form, body, value: Some(value) }
    }
}
