//! Chooses how a new version is stored: as a delta where that pays, and else whole.

use bytes::Bytes;

use super::super::head::Latest;
use super::super::logged::Form;
use super::Reader;
use crate::backend::Content;
use crate::delta::{Splices, compare, fits, rebuild};
use crate::error::{Error, Result};
use crate::record::Address;
use crate::value::Document;

/// A smaller value is stored as it is: nothing could save more than its instructions cost.
pub(in super::super) const TINY: usize = 64;

pub(in super::super) struct Encoded {
    pub(in super::super) form: Form,
    pub(in super::super) body: Bytes,
    pub(in super::super) value: Option<Document>,
}

impl Reader<'_> {
    pub(in super::super) fn encode(
        &self,
        address: &Address,
        latest: Option<&Latest>,
        content: &Content,
    ) -> Result<Encoded> {
        let base = latest.filter(|latest| latest.info.size.is_some());
        let can_extend = |base: &Latest, len| {
            has_room(address, base, len) && self.versions.cache.is_trusted(address)
        };
        match content {
            Content::Tombstone => {
                Ok(Encoded { form: Form::Tombstone, body: Bytes::new(), value: None })
            }
            Content::Full(value) => {
                let base = base.filter(|base| can_extend(base, value.as_msgpack().len()));
                // If the old value is damaged, a full copy makes the key readable again.
                let old = base.and_then(|base| self.base_value(address, base).ok()?);
                Ok(encode_value(value.clone(), old))
            }
            Content::Splices(splices) => {
                let misfit = || Error::invalid("the splices do not fit the stored value");
                let fits = |base: &&Latest| {
                    fits(&splices.encoded, base.info.size.unwrap_or(0) as usize, splices.len)
                };
                let base = base.filter(fits).ok_or_else(misfit)?;
                let extends = can_extend(base, splices.len);
                // Large splices are often a list that was set whole with one element changed.
                // Comparing costs a pass over the value, which is then in proportion.
                if extends && splices.encoded.len() <= (splices.len / 16).max(256) {
                    return Ok(as_delta(splices.clone(), None));
                }
                let old = self.base_value(address, base)?.ok_or_else(misfit)?;
                let new = rebuild(old.as_msgpack(), &[&splices.encoded], splices.len)
                    .ok_or_else(misfit)?;
                let encoded = encode_value(Document::trusted(new.into()), extends.then_some(old));
                // A writer of splices has the value itself, and will not read it back.
                Ok(Encoded { value: None, ..encoded })
            }
        }
    }

    fn base_value(&self, address: &Address, base: &Latest) -> Result<Option<Document>> {
        self.versions.cache.get(address, base.top.location).map_or_else(
            || self.load(address, base.top.location, base.info.number),
            |value| Ok(Some(value)),
        )
    }
}

/// Whether the chain may take one more delta. A read costs one file access for each, so large
/// values, which are slow to decode and costly to copy anyway, get longer chains.
fn has_room(address: &Address, base: &Latest, len: usize) -> bool {
    let longest = (len as u64 / 768).next_power_of_two().clamp(32, 256);
    // Each key has its own phase, or players who joined together would all be copied together.
    let phase = u64::from(crc32fast::hash(address.as_str().as_bytes()));
    let is_due = (base.info.number + phase).is_multiple_of(longest);
    len >= TINY
        && !is_due
        && u64::from(base.chain.deltas) < longest
        && base.chain.bytes < 4 * len as u64
}

fn as_delta(splices: Splices, value: Option<Document>) -> Encoded {
    Encoded { form: Form::Delta, body: splices.encoded, value }
}

/// Past a third, a delta saves little over compression and only lengthens the chain.
pub(in super::super) fn delta_if_it_pays(old: &[u8], new: &[u8]) -> Option<Splices> {
    (new.len() >= TINY).then(|| compare(old, new, new.len() / 3))?
}

fn encode_value(value: Document, old: Option<Document>) -> Encoded {
    let bytes = value.bytes();
    if let Some(splices) = old.and_then(|old| delta_if_it_pays(old.as_msgpack(), bytes)) {
        return as_delta(splices, Some(value));
    }
    let compressed = (bytes.len() >= TINY).then(|| lz4_flex::block::compress(bytes));
    let (form, body) = match compressed.filter(|compressed| compressed.len() < bytes.len()) {
        Some(compressed) => (Form::Lz4, compressed.into()),
        None => (Form::Plain, bytes.clone()),
    };
    Encoded { form, body, value: Some(value) }
}
