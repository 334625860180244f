//! Writes one pack, key by key in order.

use std::mem;

use bytes::Bytes;
use uuid::Uuid;

use super::super::Settings;
use super::super::disk::{Disk, NewFile};
use super::super::format::{Salt, encode, preamble};
use super::Manifest;
use super::layout::{self, Contents, DATA_FILES, EntryValue, Extent, KEY_FILES, Kept, MAGIC};
use crate::error::{Error, Result};
use crate::record::Address;

pub(in super::super) struct PackWriter<'a> {
    disk: &'a dyn Disk,
    pub(super) settings: Settings,
    id: u32,
    salt: Salt,
    data: NewFile<'a>,
    /// The full pages of the list of keys, compressed, each with its first key.
    pages: Vec<(Address, Vec<u8>)>,
    pages_bytes: u64,
    open_page: Option<(Address, Vec<u8>)>,
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    lz4_flex::block::compress_prepend_size(bytes)
}

fn write_block(file: &mut NewFile<'_>, salt: Salt, mut compressed: Vec<u8>) -> Result<Extent> {
    let offset = file.len();
    salt.seal(offset as u32, &mut compressed, 0);
    let len = u32::try_from(compressed.len()).map_err(Error::invalid)?;
    file.append(&compressed)?;
    Ok(Extent { offset, len })
}

fn create<'a>(disk: &'a dyn Disk, name: &str) -> Result<NewFile<'a>> {
    let mut file = NewFile::create(disk, name)?;
    file.append(&preamble(MAGIC))?;
    Ok(file)
}

impl<'a> PackWriter<'a> {
    pub(in super::super) fn new(
        disk: &'a dyn Disk,
        settings: Settings,
        vault: Uuid,
        id: u32,
    ) -> Result<Self> {
        let (salt, data) = (layout::salt(vault, id), create(disk, &DATA_FILES.name(id))?);
        Ok(Self {
            disk,
            settings,
            id,
            salt,
            data,
            pages: Vec::new(),
            pages_bytes: 0,
            open_page: None,
        })
    }

    /// About the size of both files, were they finished now.
    pub(in super::super) fn len(&self) -> u64 {
        self.data.len() + 2 * self.pages_bytes
    }

    pub(super) fn add_block(&mut self, bytes: &[u8]) -> Result<Extent> {
        write_block(&mut self.data, self.salt, compress(bytes))
    }

    pub(in super::super) fn add_entry_value(&mut self, value: Bytes) -> Result<EntryValue> {
        match value.len() <= self.settings.page_bytes / 16 {
            true => Ok(EntryValue::Small(value)),
            false => self.add_block(&value).map(EntryValue::Large),
        }
    }

    pub(in super::super) fn add_key(&mut self, address: &Address, kept: &Kept) {
        let mut encoded = Vec::with_capacity(256);
        encode(kept, &mut encoded);
        // A key with a long history gets a page of its own, which its neighbours need not read.
        if encoded.len() >= self.settings.page_bytes {
            self.close_page();
        }
        let (_, page) = self.open_page.get_or_insert_with(|| (address.clone(), Vec::new()));
        encode(&(address, Bytes::from(encoded)), page);
        if page.len() >= self.settings.page_bytes {
            self.close_page();
        }
    }

    fn close_page(&mut self) {
        if let Some((first, page)) = self.open_page.take() {
            let compressed = compress(&page);
            self.pages_bytes += compressed.len() as u64;
            self.pages.push((first, compressed));
        }
    }

    /// Makes the pack durable. Returns `manifest` with the pack in place of what it had from `from`
    /// up to `until`, as of the start of segment `through`.
    pub(in super::super) fn finish(
        mut self,
        manifest: &Manifest,
        from: &Address,
        until: Option<&Address>,
        through: u32,
    ) -> Result<Manifest> {
        self.close_page();
        let spans = manifest.spans_for(self.id, from, until, through);
        let mut contents = Contents { spans, until: until.cloned(), pages: Vec::new() };
        let (pages, mut bytes) = (mem::take(&mut self.pages), 0);
        for mut file in [self.data, create(self.disk, &KEY_FILES.name(self.id))?] {
            let write_page = |(first, page): &(Address, Vec<u8>)| {
                Ok((first.clone(), write_block(&mut file, self.salt, page.clone())?))
            };
            contents.pages = pages.iter().map(write_page).collect::<Result<_>>()?;
            let mut encoded = Vec::new();
            encode(&contents, &mut encoded);
            let Extent { offset, len } = write_block(&mut file, self.salt, compress(&encoded))?;
            file.append(&[&offset.to_le_bytes()[..], &len.to_le_bytes()].concat())?;
            bytes += file.finish()?;
        }
        let mut next = manifest.clone();
        next.put(self.id, bytes, &contents);
        Ok(next)
    }
}
