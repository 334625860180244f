//! Looks for keys in the files themselves, whatever the index and the manifest say is there.
//!
//! Packs are decompressed, and the log is read record by record, so that no player's text passes for a key.
//! All else is searched byte by byte, which also covers what no reader gets to: void ends of the log, and
//! sled's dead pages.

use std::collections::BTreeSet;
use std::io;

use memchr::memmem;

use super::super::archive::pack_id;
use super::super::disk::{DiskFile, UNFINISHED, io_error};
use super::super::format::decode;
use super::super::index::is_index_file;
use super::super::log::{Position, SEGMENTS, Scanned, scan};
use super::super::logged::Logged;
use super::super::recovery::is_vault_file;
use super::{Keeper, Pause};
use crate::backend::{Remnant, STEP, Scan};
use crate::error::{Error, Result};
use crate::record::{Address, Patterns};

const WINDOW_BYTES: u64 = 4 << 20;
/// The longest address whose length takes two bytes.
const LONGEST: usize = 1 << 14;

impl Keeper {
    pub(in super::super) fn find_remnants(
        &self,
        patterns: &Patterns,
        pause: Pause<'_>,
    ) -> Result<BTreeSet<Remnant>> {
        let engine = &*self.engine;
        let mut found = BTreeSet::new();
        let packs = engine.versions.archive.read().packs.clone();
        let is_ours = |name: &String| {
            is_vault_file(name) || is_index_file(name) || name.starts_with(UNFINISHED)
        };
        let stores = engine.index.stores(&Scan::of_prefix("", usize::MAX));
        let search =
            Search { patterns, stores: stores.into_iter().map(|store| store.name).collect() };
        for name in engine.disk.names()?.into_iter().filter(is_ours) {
            pause()?;
            let mut see = |address: &Address| note(&mut found, patterns, &name, address);
            if let Some(id) = pack_id(&name) {
                packs.get(id).each_address_in(&name, &mut see)?;
                continue;
            }
            let (read_to, mut raw) = (self.see_records(&name, &mut see)?, BTreeSet::new());
            let start = read_to.map_or(0, |end| end.offset.into());
            let mut keep = |address: &Address| _ = raw.insert(address.clone());
            match engine.disk.open(&name) {
                // It has been given its final name since.
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                file => file.and_then(|file| search.file(&*file, start, &mut keep)),
            }
            .map_err(|error| failed(&name, &error))?;
            // If the log has gone on there, that was no void end, but others' new records.
            if read_to.is_none_or(|end| self.end_of(end.segment) == Some(end)) {
                raw.iter().for_each(see);
            }
        }
        let certain = BTreeSet::from_iter(found.iter().map(|it| it.address.clone()));
        found.extend(self.remnants_in_sled(&search, &certain, pause)?);
        Ok(found)
    }

    /// Where the records end in a segment that is in use.
    fn end_of(&self, segment: u32) -> Option<Position> {
        let end = self.engine.appender.lock().end();
        if !(self.manifest.first_segment()..end.segment).contains(&segment) {
            return (segment == end.segment).then_some(end);
        }
        let offset =
            self.engine.segments.ends(segment..=segment).into_iter().find_map(|(_, end)| end)?;
        Some(Position { segment, offset })
    }

    /// Shows the keys and links in a segment of the log, and returns how far it got. `None` for any other file,
    /// and for a damaged one.
    fn see_records(&self, name: &str, see: &mut dyn FnMut(&Address)) -> Result<Option<Position>> {
        let Some(to) = SEGMENTS.number(name).and_then(|number| self.end_of(number)) else {
            return Ok(None);
        };
        let mut is_whole = true;

        scan(&self.engine.segments, Position::start_of(to.segment), to, &mut |scanned| {
            let logged = if let Scanned::Record(meta, _) = scanned {
                decode::<Logged>(meta).ok()
            } else {
                None
            };
            is_whole &= logged.is_some();
            if let Some(logged) = &logged {
                let links = logged.version().into_iter().flat_map(|version| &version.info.linked);
                links.chain([&logged.address]).for_each(&mut *see);
            }
            Ok(())
        })?;
        Ok(is_whole.then_some(to))
    }

    /// sled stores parts of keys, so that `User_123` may leave a `User_12` there. Such a part does not
    /// count, unless other files have made it `certain`.
    fn remnants_in_sled(
        &self,
        search: &Search<'_>,
        certain: &BTreeSet<Address>,
        pause: Pause<'_>,
    ) -> Result<Vec<Remnant>> {
        let (index, mut found) = (&self.engine.index, BTreeSet::new());
        for (name, file) in index.cold_files().map_err(|error| failed("the index", &error))? {
            pause()?;
            let mut see = |address: &Address| note(&mut found, search.patterns, &name, address);
            search.file(&*file, 0, &mut see).map_err(|error| failed(&name, &error))?;
        }
        let (sure, mut doubtful): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|it| certain.contains(&it.address));
        if !doubtful.is_empty() {
            index.scan(&Scan::of_prefix("", STEP), |key, _| {
                doubtful
                    .retain(|it| *key == it.address || !key.as_str().contains(it.address.as_str()));
                Ok(None::<()>)
            })?;
        }
        Ok([sure, doubtful].concat())
    }
}

fn note(found: &mut BTreeSet<Remnant>, patterns: &Patterns, place: &str, address: &Address) {
    if patterns.select(address) {
        found.insert(Remnant { place: place.to_owned(), address: address.clone() });
    }
}

fn failed(name: &str, error: &io::Error) -> Error {
    io_error(format_args!("cannot read {name}"), error)
}

/// Tells the addresses among raw bytes.
struct Search<'a> {
    patterns: &'a Patterns,
    /// Those that the vault has now.
    stores: BTreeSet<String>,
}

impl Search<'_> {
    fn file(
        &self,
        file: &dyn DiskFile,
        mut start: u64,
        see: &mut dyn FnMut(&Address),
    ) -> io::Result<()> {
        while let len @ 1.. = file.len()?.saturating_sub(start).min(WINDOW_BYTES + LONGEST as u64) {
            let bytes = match file.read_vec(start, len as usize) {
                // A segment loses its spare zeros when it is closed.
                Err(_) if file.len()? < start + len => continue,
                read => read?,
            };
            self.bytes(&bytes, see);
            start += WINDOW_BYTES;
        }
        Ok(())
    }

    fn bytes(&self, bytes: &[u8], see: &mut dyn FnMut(&Address)) {
        let is_known =
            |it: &Address| it.reserved_store().is_some() || self.stores.contains(it.store());
        for telltale in self.patterns.telltales() {
            for at in memmem::find_iter(bytes, telltale) {
                let candidates = Vec::from_iter(addresses_around(bytes, at, at + telltale.len()));
                // A stray byte, or a letter of the store's name, can pass for a length that cuts one short.
                let known_end =
                    candidates.iter().filter(|(it, _)| is_known(it)).map(|(_, end)| end).max();
                let whole =
                    candidates.iter().filter(|(it, end)| is_known(it) || Some(end) > known_end);
                whole.for_each(|(address, _)| see(address));
            }
        }
    }
}

/// What could be an address that covers `from..to`, and where it ends. Only the length in front of it
/// tells `User_12` from the start of `User_123`.
fn addresses_around(
    bytes: &[u8],
    from: usize,
    to: usize,
) -> impl Iterator<Item = (Address, usize)> {
    let is_text = |byte: &u8| *byte <= 1 || !byte.is_ascii_control();
    let text_before = bytes[..from].iter().rev().take(LONGEST).take_while(|byte| is_text(byte));
    let starting_at = move |start: usize, len: usize| {
        let text = bytes.get(start..start + len).filter(|_| start + len >= to)?;
        let text = str::from_utf8(text).ok().filter(|_| text.iter().all(is_text))?;
        Some((Address::from_text(text), start + len))
    };
    (from - text_before.count()..=from).flat_map(move |start| {
        // sled takes one byte for a length of up to 240, and postcard two from 128 on.
        let short = bytes[..start].last().map(|len| usize::from(*len));
        let long = match bytes[..start] {
            [.., low @ 0x80..=0xff, high] => Some(usize::from(low & 0x7f) | usize::from(high) << 7),
            _ => None,
        };
        short.into_iter().chain(long).filter_map(move |len| starting_at(start, len))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::codec::to_bytes;
    use crate::record::{Part, Pattern};

    #[test]
    fn an_address_is_told_from_a_longer_one_whatever_surrounds_it() {
        let patterns =
            Patterns::from_iter([Pattern::default().then(Part::Name).then_text("\0\0User_12")]);
        for store in (1..300).map(|len| "s".repeat(len)) {
            let search = Search { patterns: &patterns, stores: [store.clone()].into() };
            let [own, other] = ["User_12", "User_123"].map(|key| Address::new(&store, "", key));
            // One of these is the length that would cut the other address short.
            for stray in [0, 0xff, b'3', other.as_str().len() as u8] {
                let is_found = |address| {
                    let bytes = [vec![stray; 9], to_bytes(address), vec![stray; 200]].concat();
                    let mut found = false;
                    search.bytes(&bytes, &mut |address| found |= patterns.select(address));
                    found
                };
                assert_eq!(
                    (is_found(&own), is_found(&other)),
                    (true, false),
                    "{own} beside {stray}"
                );
            }
        }
    }
}
