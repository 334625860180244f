//! Spreads keys, which come in order, over as many packs as they fill.

use super::super::Settings;
use super::super::archive::{Manifest, PackWriter, Selection};
use super::super::disk::Disk;
use super::super::totals::Totals;
use super::purge::Omission;
use crate::error::Result;
use crate::host::Time;
use crate::record::Address;

/// The archive that the packs are for.
pub(super) trait Destination {
    fn manifest(&mut self) -> &mut Manifest;

    fn selection(&mut self, address: &Address) -> Result<Selection>;

    /// The time by which entries that have ended are left out, if they are.
    fn expires_entries_at(&self) -> Option<Time> {
        None
    }

    /// Hears what a purge keeps out of the pack that is installed next.
    fn note_omission(&mut self, _: Address, _: Omission) {}

    /// Takes a manifest with one more pack, which ends before `until`, and leaves out `dropped`
    /// versions.
    fn install(&mut self, manifest: Manifest, until: Option<&Address>, dropped: u64) -> Result<()>;
}

pub(super) struct Packing<'a> {
    disk: &'a dyn Disk,
    settings: Settings,
    /// The destination's log goes on from the start of this segment.
    through: u32,
    /// Where the open pack starts.
    start: Address,
    open: Option<OpenPack<'a>>,
}

pub(super) struct OpenPack<'a> {
    pub(super) writer: PackWriter<'a>,
    pub(super) dropped: u64,
}

impl<'a> Packing<'a> {
    pub(super) fn new(
        disk: &'a dyn Disk,
        settings: Settings,
        from: &Address,
        through: u32,
    ) -> Self {
        Self { disk, settings, through, start: from.clone(), open: None }
    }

    /// The pack that `address` goes into. Packs are larger in a vault of more `vault_bytes`.
    pub(super) fn pack_for(
        &mut self,
        address: &Address,
        vault_bytes: u64,
        to: &mut dyn Destination,
    ) -> Result<&mut OpenPack<'a>> {
        let pack_bytes = self.settings.pack_bytes(vault_bytes);
        if let Some(full) = self.open.take_if(|pack| pack.writer.len() >= pack_bytes) {
            let until = Some(address);
            let manifest = full.writer.finish(to.manifest(), &self.start, until, self.through)?;
            to.install(manifest, until, full.dropped)?;
            self.start = address.clone();
        }
        let (disk, settings) = (self.disk, self.settings);
        Ok(match &mut self.open {
            Some(pack) => pack,
            none => none.insert(OpenPack::start(disk, settings, to)?),
        })
    }

    pub(super) fn finish(self, mut totals: Totals, to: &mut dyn Destination) -> Result<()> {
        let pack = self.open.map_or_else(|| OpenPack::start(self.disk, self.settings, to), Ok)?;
        let mut manifest = pack.writer.finish(to.manifest(), &self.start, None, self.through)?;
        totals.lanes.forget_old(manifest.ageing.now());
        manifest.totals = totals;
        to.install(manifest, None, pack.dropped)
    }
}

impl<'a> OpenPack<'a> {
    fn start(disk: &'a dyn Disk, settings: Settings, to: &mut dyn Destination) -> Result<Self> {
        let manifest = to.manifest();
        let writer = PackWriter::new(disk, settings, manifest.vault, manifest.new_pack_id())?;
        Ok(Self { writer, dropped: 0 })
    }
}
