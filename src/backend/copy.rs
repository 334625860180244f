//! Copies a vault to a place of any kind. The copy opens only once it has been read back.

use std::path::Path;

use pollster::block_on;

use super::embedded::{self, Embedded, OnLoss, Settings};
use super::location::Place;
use super::transfer::{Census, Dump, Item, Items, Unfinished, items};
use super::{Backend, Findings, IfMissing, Location, Scan, Upkeep, corrupt};
use crate::error::Result;
use crate::host::Host;
use crate::record::Reserved;

const IN_USE: &str =
    "a game server is using the original, and what it saves from now on is not in the copy";

/// `progress` is called for each key that is written, and for each that is read back.
pub(crate) fn copy(
    source: &dyn Backend,
    to: &Location,
    host: &Host,
    progress: &dyn Fn(),
) -> Result<Findings> {
    let leases = block_on(source.scan_entries(&Scan::of(Reserved::Leases, 1)))?;

    let mut original = Census::new();
    let mut written = read(source.dump(), &mut original, progress);
    let mut unfinished = match &to.0 {
        Place::Directory(path) => into_directory(path, &mut written, host),
        #[cfg(feature = "postgres")]
        Place::Postgres(url) => super::postgres::load(url, &mut written, host),
        Place::Unusable(error) => Err(error.clone()),
    }?;
    drop(written);

    let mut copied = Census::new();
    let read_back = (unfinished.dump())
        .and_then(|dump| read(dump, &mut copied, progress).try_for_each(|item| item.map(drop)));
    let is_same = copied.digest() == original.digest() && copied.findings == original.findings;
    let differs = || corrupt("the copy reads back different from the original, and was dropped");
    unfinished.conclude(read_back.and_then(|()| is_same.then_some(()).ok_or_else(differs)))?;

    let mut findings = original.findings;
    findings.notes.extend(leases.first().map(|_| IN_USE.into()));
    Ok(findings)
}

/// Fails at the first damage.
fn read<'a>(
    dump: Dump,
    census: &'a mut Census,
    progress: &'a dyn Fn(),
) -> impl Iterator<Item = Result<Item>> + 'a {
    items(dump).map(move |item| {
        let item = census.see(item?);
        if matches!(item, Item::RecordEnd { .. }) {
            progress();
        }
        let Findings { damage, losses, .. } = &census.findings;
        let flaw = damage.first().map(ToString::to_string);
        match flaw.or_else(|| losses.first().map(|loss| format!("{loss} cannot be read"))) {
            Some(flaw) => Err(corrupt(format_args!("{flaw}; salvage the vault, and copy that"))),
            None => Ok(item),
        }
    })
}

struct NewDirectory<'a> {
    path: &'a Path,
    host: &'a Host,
    opened: Option<Embedded>,
}

fn into_directory<'a>(
    path: &'a Path,
    items: Items<'_>,
    host: &'a Host,
) -> Result<Box<dyn Unfinished + 'a>> {
    embedded::load(path, items, OnLoss::KeepAsLost, host)?;
    Ok(Box::new(NewDirectory { path, host, opened: None }))
}

impl Unfinished for NewDirectory<'_> {
    fn dump(&mut self) -> Result<Dump> {
        let mut settings = Settings::default();
        settings.opens_incomplete_copy = true;
        let opened = Embedded::open(self.path, IfMissing::Fail, settings, self.host.clone())?;
        Ok(self.opened.insert(opened).dump())
    }

    fn conclude(self: Box<Self>, outcome: Result<()>) -> Result<()> {
        drop(self.opened);
        embedded::conclude_copy(self.path, outcome)
    }
}
