//! Sorts the log's records by key, in bounded memory.
//!
//! A round reads the whole log and keeps the lowest keys that fit. Nearly always that is all.

use std::collections::BTreeMap;

use super::super::format::decode;
use super::super::log::{self, Location, Position, Scanned};
use super::super::logged::Logged;
use super::super::totals::Totals;
use super::audit::Audit;
use super::survey::Source;
use crate::error::Result;
use crate::record::Address;

/// About what a key costs in the map, apart from its text.
const KEY_BYTES: usize = 128;
/// With the slack of a growing list.
const RECORD_BYTES: usize = size_of::<Location>() * 3 / 2;
const RECORDS_BETWEEN_PAUSES: u32 = 4096;

pub(super) struct Gathered {
    /// Each key's records that are not in the archive, oldest first.
    pub(super) keys: BTreeMap<Address, Vec<Location>>,
    /// Where the next round starts, if one is needed.
    pub(super) rest: Option<Address>,
    /// What the whole log adds up to.
    pub(super) totals: Totals,
}

fn cost(address: &Address, records: usize) -> usize {
    KEY_BYTES + address.as_str().len() + records * RECORD_BYTES
}

pub(super) fn gather(
    source: &Source<'_>,
    from: &Address,
    audit: &mut Audit<'_>,
) -> Result<Gathered> {
    let Source { segments, archive, manifest, end, settings, .. } = *source;
    let mut gathered =
        Gathered { keys: BTreeMap::new(), rest: None, totals: manifest.totals.clone() };
    let (mut bytes, mut seen) = (0, 0u32);
    log::scan(segments, Position::start_of(manifest.first_segment()), end, &mut |scanned| {
        if seen.is_multiple_of(RECORDS_BETWEEN_PAUSES) {
            (audit.pause)()?;
        }
        seen = seen.wrapping_add(1);
        let (logged, location) = match scanned {
            Scanned::Record(meta, location) => match decode::<Logged>(meta) {
                Ok(logged) => (logged, location),
                Err(error) => return audit.hole(error.about(location.start), false),
            },
            Scanned::Scratch(error) => {
                audit.damage(error);
                return Ok(());
            }
            Scanned::Hole(error, until) => {
                return audit.hole(error, source.witness_has_seen(until));
            }
        };
        let Gathered { keys, rest, totals } = &mut gathered;
        totals.note(&logged);
        let address = logged.address;
        if address < *from
            || rest.as_ref().is_some_and(|rest| address >= *rest)
            || archive.covers(&address, location)
        {
            return Ok(());
        }
        let new_key = |address: &Address| {
            bytes += cost(address, 0);
            Vec::new()
        };
        keys.entry(address).or_insert_with_key(new_key).push(location);
        bytes += RECORD_BYTES;
        while bytes > settings.sorting_bytes
            && keys.len() > 1
            && let Some((highest, records)) = keys.pop_last()
        {
            bytes -= cost(&highest, records.len());
            *rest = Some(highest);
        }
        Ok(())
    })?;
    Ok(gathered)
}
