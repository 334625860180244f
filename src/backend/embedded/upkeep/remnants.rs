//! Looks for keys in the files themselves, whatever the index and the manifest say is there.
//!
//! Packs are decompressed. Every other file has its addresses as they are, and is searched byte by
//! byte, which also covers what no reader gets to: void ends of the log, and sled's dead pages.

use std::collections::BTreeSet;
use std::io;

use memchr::memmem;

use super::super::archive::pack_id;
use super::super::disk::{DiskFile, UNFINISHED, io_error};
use super::super::index::is_index_file;
use super::super::recovery::is_vault_file;
use super::{Keeper, Pause};
use crate::backend::Remnant;
use crate::error::Result;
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
        let mut see = |place: &str, address: &Address| {
            if patterns.select(address) {
                found.insert(Remnant { place: place.to_owned(), address: address.clone() });
            }
        };
        let packs = engine.versions.archive.read().packs.clone();
        let is_ours = |name: &String| {
            is_vault_file(name) || is_index_file(name) || name.starts_with(UNFINISHED)
        };
        let failed = |name: &str, error| io_error(format_args!("cannot read {name}"), &error);
        let telltales = patterns.telltales();
        for name in engine.disk.names()?.into_iter().filter(is_ours) {
            pause()?;
            let mut see = |address: &Address| see(&name, address);
            match pack_id(&name) {
                Some(id) => packs.get(id).each_address_in(&name, &mut see)?,
                None => match engine.disk.open(&name) {
                    // It has been given its final name since.
                    Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                    file => file.and_then(|file| search(&*file, &telltales, &mut see)),
                }
                .map_err(|error| failed(&name, error))?,
            }
        }
        for (name, file) in engine.index.cold_files().map_err(|error| failed("the index", error))? {
            pause()?;
            search(&*file, &telltales, &mut |address| see(&name, address))
                .map_err(|error| failed(&name, error))?;
        }
        Ok(found)
    }
}

/// Shows `see` each address in `file` that contains one of `telltales`.
fn search(
    file: &dyn DiskFile,
    telltales: &[&[u8]],
    see: &mut dyn FnMut(&Address),
) -> io::Result<()> {
    let mut start = 0;
    while let len @ 1.. = file.len()?.saturating_sub(start).min(WINDOW_BYTES + LONGEST as u64) {
        let bytes = match file.read_vec(start, len as usize) {
            // A segment loses its spare zeros when it is closed.
            Err(_) if file.len()? < start + len => continue,
            read => read?,
        };
        for telltale in telltales {
            memmem::find_iter(&bytes, telltale)
                .filter_map(|at| address_around(&bytes, at, at + telltale.len()))
                .for_each(|address| see(&address));
        }
        start += WINDOW_BYTES;
    }
    Ok(())
}

/// The address that covers `from..to`. Only the length in front of it tells `User_12` from the start
/// of `User_123`.
fn address_around(bytes: &[u8], from: usize, to: usize) -> Option<Address> {
    let is_text = |byte: &u8| *byte <= 1 || !byte.is_ascii_control();
    let text_before = bytes[..from].iter().rev().take(LONGEST).take_while(|byte| is_text(byte));
    let starting_at = |start: usize, len: usize| {
        let text = bytes.get(start..start + len).filter(|_| start + len >= to)?;
        let text = str::from_utf8(text).ok().filter(|_| text.iter().all(is_text))?;
        let separators = text.matches('\0').count();
        let is_address = separators == 2 || (separators > 2 && text.starts_with('\u{1}'));
        is_address.then(|| Address::from_text(text))
    };
    (from - text_before.count()..=from).rev().find_map(|start| {
        // sled takes one byte for a length of up to 240, and postcard two from 128 on.
        let (short, long) = match bytes[..start] {
            [.., low @ 0x80..=0xff, high] => {
                (high, Some(usize::from(low & 0x7f) | usize::from(high) << 7))
            }
            [.., only] => (only, None),
            [] => return None,
        };
        [Some(usize::from(short)), long]
            .into_iter()
            .flatten()
            .find_map(|len| starting_at(start, len))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::codec::to_bytes;

    #[test]
    fn an_address_is_told_from_a_longer_one_whatever_surrounds_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        for store_len in 1..300 {
            for key in ["User_12", "User_123"] {
                let address = Address::new(&"s".repeat(store_len), "", key);
                let mut junk = || Vec::from_iter((0..40).map(|_| rng.u8(..)));
                let bytes = [junk(), to_bytes(&address), junk()].concat();
                let at = memmem::find(&bytes, b"User_12").unwrap();
                assert_eq!(address_around(&bytes, at, at + 7), Some(address));
            }
        }
    }
}
