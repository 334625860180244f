//! Reads packs.

use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;
use uuid::Uuid;

use super::super::disk::{Disk, OpenFiles, read_error};
use super::super::format::{self, PREAMBLE_LEN, decode};
use super::super::{corrupt, tolerate_damage};
use super::Archived;
use super::layout::{
    self, Blocks, Contents, DATA_FILES, EntryValue, Extent, KEY_FILES, Kept, MAGIC, Member, Run,
    TRAILER_LEN,
};
use crate::backend::history::{Body, Stored, decompress};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Address;

/// A pack's two files, each of which has the list of keys.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    Data,
    Keys,
}

/// The pack files of one vault.
pub(in super::super) struct Packs {
    vault: Uuid,
    data: OpenFiles,
    keys: OpenFiles,
    contents: RwLock<foldhash::HashMap<(u32, Side), Arc<Contents>>>,
}

#[derive(Clone, Copy)]
pub(in super::super) struct Pack<'a> {
    packs: &'a Packs,
    id: u32,
}

impl Packs {
    pub(in super::super) fn new(disk: Arc<dyn Disk>, vault: Uuid) -> Self {
        Self {
            vault,
            data: OpenFiles::new(disk.clone(), DATA_FILES, 64),
            keys: OpenFiles::new(disk, KEY_FILES, 8),
            contents: RwLock::default(),
        }
    }

    pub(in super::super) fn get(&self, id: u32) -> Pack<'_> {
        Pack { packs: self, id }
    }

    /// Deletes the packs among `names` that are not needed, and which nobody may read any more.
    pub(in super::super) fn sweep(&self, names: &[String], is_needed: impl Fn(u32) -> bool) {
        self.contents.write().retain(|(id, _), _| is_needed(*id));
        self.data.sweep(names, &is_needed);
        self.keys.sweep(names, &is_needed);
    }
}

impl<'a> Pack<'a> {
    fn files(self, side: Side) -> &'a OpenFiles {
        if side == Side::Data { &self.packs.data } else { &self.packs.keys }
    }

    fn name(self, side: Side) -> String {
        self.files(side).series.name(self.id)
    }

    fn read(self, side: Side, offset: u64, len: usize) -> Result<Vec<u8>> {
        let read = self.files(side).get(self.id)?.read_vec(offset, len);
        read.map_err(|error| read_error(&self.name(side), &error))
    }

    fn block(self, side: Side, Extent { offset, len }: Extent) -> Result<Bytes> {
        let sealed = self.read(side, offset, len as usize)?;
        let open = || {
            let block = layout::salt(self.packs.vault, self.id).unseal(offset as u32, &sealed)?;
            let (len, compressed) = block.split_first_chunk()?;
            decompress(compressed, u32::from_le_bytes(*len) as usize)
        };
        let damaged = || {
            corrupt(format_args!("the block at byte {offset} of {} is damaged", self.name(side)))
        };
        open().map(Bytes::from).ok_or_else(damaged)
    }

    fn check_preamble(self, side: Side) -> Result<()> {
        format::check_preamble(MAGIC, &self.read(side, 0, PREAMBLE_LEN)?, &self.name(side))
    }

    fn read_contents(self, side: Side) -> Result<Contents> {
        // Only a newer format stands in the way. Damage there takes nothing.
        let _ = tolerate_damage(self.check_preamble(side))?;
        let file_len = self.files(side).get(self.id)?.len();
        let file_len = file_len.map_err(|error| read_error(&self.name(side), &error))?;
        let end = file_len.saturating_sub(TRAILER_LEN as u64);
        let trailer = self.read(side, end, TRAILER_LEN)?;
        let extent = trailer.split_first_chunk().and_then(|(offset, len)| {
            let (offset, len) =
                (u64::from_le_bytes(*offset), u32::from_le_bytes(len.try_into().ok()?));
            (offset.checked_add(len.into()) == Some(end)).then_some(Extent { offset, len })
        });
        let damaged = || corrupt(format_args!("the end of {} is damaged", self.name(side)));
        decode(&self.block(side, extent.ok_or_else(damaged)?)?)
    }

    fn contents_of(self, side: Side) -> Result<Arc<Contents>> {
        if let Some(known) = self.packs.contents.read().get(&(self.id, side)) {
            return Ok(known.clone());
        }
        let contents = Arc::new(self.read_contents(side)?);
        self.packs.contents.write().insert((self.id, side), contents.clone());
        Ok(contents)
    }

    fn from_either<T>(read: impl Fn(Side) -> Result<T>) -> Result<T> {
        read(Side::Data).or_else(|first| {
            if first.kind() == ErrorKind::Incompatible {
                return Err(first);
            }
            // A failure that may pass must not be reported as damage.
            read(Side::Keys).map_err(|second| {
                if first.kind() == ErrorKind::Corrupt && second.kind() != first.kind() {
                    second
                } else {
                    first
                }
            })
        })
    }

    pub(super) fn contents(self) -> Result<Arc<Contents>> {
        Self::from_either(|side| self.contents_of(side))
    }

    fn page(self, index: usize) -> Result<Bytes> {
        Self::from_either(|side| {
            let extent = self.contents_of(side)?.pages.get(index).map(|(_, extent)| *extent);
            let differs = || corrupt(format_args!("{} is of another pack", self.name(side)));
            self.block(side, extent.ok_or_else(differs)?)
        })
    }

    pub(super) fn find(self, address: &Address) -> Result<Option<Kept>> {
        let pages_before = self.contents()?.pages.partition_point(|(first, _)| first <= address);
        let Some(index) = pages_before.checked_sub(1) else { return Ok(None) };
        let page = self.page(index)?;
        let found = split_page(&page)?.into_iter().find(|(key, _)| *key == address.as_str());
        found.map(|(_, kept)| decode(kept)).transpose()
    }

    /// The keys from `from` up to `until`. An error stands for keys that cannot be listed.
    pub(super) fn keys(
        self,
        from: &'a Address,
        until: Option<&'a Address>,
    ) -> impl Iterator<Item = Result<Archived<'a>>> {
        let is_before_end = move |address: &Address| until.is_none_or(|until| address < until);
        let pages = self.contents().map(|contents| {
            let start = contents.pages.partition_point(|(first, _)| first <= from);
            start.saturating_sub(1)
                ..contents.pages.partition_point(|(first, _)| is_before_end(first))
        });
        let read_page = move |index| {
            let parse = |(key, kept)| {
                Ok(Archived { address: Address::from_text(key), kept: decode(kept)?, pack: self })
            };
            let mut keys = split_page(&self.page(index)?)?
                .into_iter()
                .map(parse)
                .collect::<Result<Vec<_>>>()?;
            keys.retain(|key| key.address >= *from && is_before_end(&key.address));
            Ok(keys)
        };
        each_or_error(pages).flat_map(move |index| each_or_error(index.and_then(read_page)))
    }

    pub(super) fn members(self, run: &Run) -> Result<Vec<Member>> {
        decode(&self.block(Side::Data, blocks_of(run)?.members)?)
    }

    pub(in super::super) fn entry_value(self, value: EntryValue) -> Result<Bytes> {
        match value {
            EntryValue::Small(bytes) => Ok(bytes),
            EntryValue::Large(extent) => self.block(Side::Data, extent),
        }
    }

    /// Whether the file with the versions is missing or cut short, and so might yet be put back.
    pub(in super::super) fn is_incomplete(self) -> bool {
        self.read_contents(Side::Data).is_err()
    }

    /// The versions of `run`. If their values are damaged, they are `Lost` and the error says why.
    pub(in super::super) fn versions(self, run: &Run) -> Result<(Vec<Stored>, Option<Error>)> {
        let members = self.members(run)?;
        let mut bodies = tolerate_damage(self.block(Side::Data, blocks_of(run)?.bodies))?;
        let with_body = |Member { info, until, form, body_len }| {
            let body = match &mut bodies {
                Ok(bodies) if bodies.len() >= body_len as usize => {
                    Body::unpack(form, bodies.split_to(body_len as usize), &info)
                }
                _ if info.size.is_none() => Body::Tombstone,
                _ => Body::Lost,
            };
            Stored { until, ..Stored::new(info, body) }
        };
        Ok((members.into_iter().map(with_body).collect(), bodies.err()))
    }

    /// Shows `see` every address in the pack's file `name`: bounds, keys and links.
    pub(in super::super) fn each_address_in(
        self,
        name: &str,
        see: &mut dyn FnMut(&Address),
    ) -> Result<()> {
        let side = if name == self.name(Side::Data) { Side::Data } else { Side::Keys };
        let Contents { spans, until, pages } = self.read_contents(side)?;
        spans.iter().map(|span| &span.from).chain(&until).for_each(&mut *see);
        for (_, extent) in pages {
            for (key, kept) in split_page(&self.block(side, extent)?)? {
                see(&Address::from_text(key));
                let kept: Kept = decode(kept)?;
                let Some(history) = kept.history() else { continue };
                history.latest.linked.iter().for_each(&mut *see);
                let is_here = |run: &&Run| side == Side::Data && run.blocks.is_some();
                for run in history.runs.iter().filter(is_here) {
                    let members = self.members(run)?;
                    members.iter().flat_map(|member| &member.info.linked).for_each(&mut *see);
                }
            }
        }
        Ok(())
    }

    /// Reads both lists of keys afresh, and returns their damage.
    pub(in super::super) fn check_lists(self) -> Result<Vec<Error>> {
        let mut damage = Vec::new();
        for side in [Side::Data, Side::Keys] {
            damage.extend(tolerate_damage(self.check_preamble(side))?.err());
            let pages = self.read_contents(side).map(|contents| contents.pages);
            for page in each_or_error(pages) {
                let read = page.and_then(|(_, extent)| self.block(side, extent));
                damage.extend(tolerate_damage(read)?.err());
            }
        }
        Ok(damage)
    }
}

fn blocks_of(run: &Run) -> Result<Blocks> {
    let Run { first, last, blocks } = *run;
    blocks.ok_or_else(|| {
        corrupt(format_args!("versions {} to {} were found damaged", first.number, last.number))
    })
}

fn each_or_error<T>(items: Result<impl IntoIterator<Item = T>>) -> impl Iterator<Item = Result<T>> {
    let error = items.as_ref().err().cloned();
    items.into_iter().flatten().map(Ok).chain(error.map(Err))
}

fn split_page(mut page: &[u8]) -> Result<Vec<(&str, &[u8])>> {
    let mut keys = Vec::new();
    while !page.is_empty() {
        let key;
        (key, page) = postcard::take_from_bytes(page).map_err(format::undecodable)?;
        keys.push(key);
    }
    Ok(keys)
}
