//! Makes a new vault from another backend's dump.

use std::path::Path;

use super::super::archive::{HistoryWriter, Kept, PackWriter, Selection};
use super::super::logged::Expiry;
use super::super::totals::Totals;
use super::super::{Settings, directory};
use super::copy::{COPY_STARTS_AT, NewVault};
use super::packing::{Destination, Packing};
use crate::backend::corrupt;
use crate::backend::history::Expired;
use crate::backend::transfer::{Item, Items};
use crate::error::{Error, Result};
use crate::host::{Host, Time};
use crate::record::{Address, Revision};

/// What a copy does with what cannot be read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnLoss {
    /// As a backup does.
    KeepAsLost,
    /// As a salvage does.
    LeaveOut,
}

/// The copy in `path` opens once it is [concluded](super::conclude_copy).
pub(in super::super::super) fn load(
    path: &Path,
    items: Items<'_>,
    on_loss: OnLoss,
    host: &Host,
) -> Result<()> {
    let (disk, settings) = (directory::for_a_copy(path)?, Settings::default());
    let selection = match on_loss {
        OnLoss::KeepAsLost => Selection::All,
        OnLoss::LeaveOut => Selection::Readable(host.clock.now()),
    };
    NewVault::write(&disk, selection.clone(), host.clock.now(), host, |vault| {
        let mut packing = Packing::new(&*disk, settings, &Address::lowest(), COPY_STARTS_AT);
        let mut totals = Totals::default();
        while let Some(item) = items.next() {
            let revision = Revision(totals.last_revision.0 + 1);
            let vault_bytes = vault.manifest().sizes().total;
            match item? {
                Item::Clock(ageing) => vault.manifest().ageing = ageing,
                Item::Damage(_) => {}
                Item::Entry { value: None, .. } if on_loss == OnLoss::LeaveOut => {}
                Item::Entry { address, time, expires, value } => {
                    let pack = &mut packing.pack_for(&address, vault_bytes, vault)?.writer;
                    let value = value.map(|value| pack.add_entry_value(value)).transpose()?;
                    let expiry = expires.map_or(Expiry::Never, Expiry::At);
                    pack.add_key(&address, &Kept::Entry { revision, time, expiry, value });
                }
                Item::Record { address, since, expired } => {
                    let pack = &mut packing.pack_for(&address, vault_bytes, vault)?.writer;
                    let kept = add_versions(pack, items, &selection, (since, expired), revision)?;
                    kept.iter().for_each(|kept| pack.add_key(&address, kept));
                }
                Item::Version(_) | Item::RecordEnd { .. } => return Err(out_of_order()),
            }
            totals.last_revision = revision;
        }
        packing.finish(totals, vault)
    })
}

/// Takes `items` up to the record's end.
fn add_versions(
    pack: &mut PackWriter<'_>,
    items: Items<'_>,
    selection: &Selection,
    (since, expired): (Time, Expired),
    revision: Revision,
) -> Result<Option<Kept>> {
    let mut writer = HistoryWriter::new(pack, selection, None).resuming(since, expired);
    loop {
        match items.next().ok_or_else(out_of_order)?? {
            Item::Version(version) => writer.push(version)?,
            Item::Damage(_) => {}
            Item::RecordEnd { time, pins } => {
                let Some(history) = writer.finish()?.0 else { return Ok(None) };
                let (time, history) = (time.max(history.latest.time), Some(history));
                return Ok(Some(Kept::Record { revision, time, lock: None, pins, history }));
            }
            _ => return Err(out_of_order()),
        }
    }
}

fn out_of_order() -> Error {
    corrupt("the original's keys and versions are out of order")
}
