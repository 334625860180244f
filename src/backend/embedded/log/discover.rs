//! Works out from the files on a disk which segments make up the log.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::super::disk::{Disk, read_error};
use super::super::format::{self, Magic};
use super::super::{corrupt, tolerate_damage};
use super::frame::{SEGMENT_HEADER_LEN, SEGMENT_MAGIC, SegmentHeader};
use super::{Position, SEGMENTS};
use crate::error::{Error, Result};

pub(super) const NEWEST_FILE: &str = "newest.pvhead";
pub(super) const NEWEST_MAGIC: Magic = b"PLRVHEAD";

/// Lets the loss of the newest segment, or of its end, be noticed.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Newest {
    pub(super) header: SegmentHeader,
    /// The segment is synced at least up to here.
    pub(super) end: u32,
}

pub(in super::super) fn is_log_file(name: &str) -> bool {
    SEGMENTS.number(name).is_some() || name == NEWEST_FILE
}

/// What is known of one segment.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub(super) salt: u32,
    /// Where the log leaves it. `None` for the newest, or if the next one's header is lost.
    pub(super) end: Option<u32>,
}

pub(super) struct Discovered {
    pub(super) vault: Uuid,
    pub(super) slots: BTreeMap<u32, Slot>,
    /// `None` if the newest segment is beyond reading.
    pub(super) newest: Option<SegmentHeader>,
    pub(super) announced: Option<Newest>,
    /// Any of these refuses an open.
    pub(super) damage: Vec<Error>,
    /// Whether whole segments are beyond reading, and up to where.
    pub(super) lost_until: Option<Position>,
}

/// Looks for the log from segment `first` on. It changes nothing.
pub(super) fn discover(disk: &dyn Disk, first: u32, vault: Option<Uuid>) -> Result<Discovered> {
    let present: BTreeSet<_> =
        disk.names()?.iter().filter_map(|name| SEGMENTS.number(name)).collect();
    let (mut damage, mut headers) = (Vec::new(), BTreeMap::new());
    for &number in present.range(first..) {
        match tolerate_damage(read_header(disk, number))? {
            Ok(header) => drop(headers.insert(number, header)),
            Err(error) => damage.push(error),
        }
    }
    let announced = tolerate_damage(read_newest(disk))?.ok();
    let vault = (vault.map(Uuid::into_bytes))
        .or(announced.map(|newest| newest.header.vault))
        .or(headers.values().next().map(|header| header.vault))
        .unwrap_or_default();
    let foreign =
        headers.extract_if(.., |number, header| (header.number, header.vault) != (*number, vault));
    damage.extend(foreign.map(|(number, _)| {
        corrupt(format_args!("{} is not the file that belongs there", SEGMENTS.name(number)))
    }));

    // A segment whose creation failed may have been made again since it was announced.
    let announced = announced.filter(|Newest { header, .. }| {
        (header.vault == vault && header.number >= first)
            && *headers.entry(header.number).or_insert(*header) == *header
    });
    let last = present.last().into_iter().chain(headers.keys()).fold(first, |a, b| a.max(*b));
    let mut slots = BTreeMap::new();
    for (&number, header) in &headers {
        if number > first {
            let unread = Slot { salt: header.previous_salt, end: None };
            slots.entry(number - 1).or_insert(unread).end = Some(header.previous_end);
        }
        slots.insert(number, Slot { salt: header.salt, end: None });
    }
    slots.retain(|number, _| present.contains(number));
    damage.extend(gaps(present.range(first..).copied(), first, last).map(missing));
    let lost_until = (gaps(slots.keys().copied(), first, last).last())
        .map(|(_, last)| Position { segment: last, offset: u32::MAX });
    let newest = headers.get(&last).copied().filter(|_| slots.contains_key(&last));
    Ok(Discovered { vault: Uuid::from_bytes(vault), slots, newest, announced, damage, lost_until })
}

pub(super) fn read_newest(disk: &dyn Disk) -> Result<Newest> {
    format::unframe(NEWEST_MAGIC, &disk.read_whole(NEWEST_FILE)?, NEWEST_FILE)
}

pub(super) fn read_header(disk: &dyn Disk, number: u32) -> Result<SegmentHeader> {
    let name = SEGMENTS.name(number);
    let read = disk.open(&name).and_then(|file| {
        // A newer format's header may be shorter.
        file.read_vec(0, file.len()?.min(SEGMENT_HEADER_LEN.into()) as usize)
    });
    format::unframe(SEGMENT_MAGIC, &read.map_err(|error| read_error(&name, &error))?, &name)
}

/// The first and last of each run that the rising `numbers` leave out of `first..=last`.
fn gaps(
    numbers: impl Iterator<Item = u32>,
    first: u32,
    last: u32,
) -> impl Iterator<Item = (u32, u32)> {
    let mut expected = u64::from(first);
    numbers.map(u64::from).chain([u64::from(last) + 1]).filter_map(move |number| {
        let from = std::mem::replace(&mut expected, number + 1);
        (from < number).then(|| (from as u32, (number - 1) as u32))
    })
}

fn missing((first, last): (u32, u32)) -> Error {
    match [first, last].map(|number| SEGMENTS.name(number)) {
        [only, _] if first == last => corrupt(format_args!("{only} is missing")),
        [first, last] => corrupt(format_args!("{first} to {last} are missing")),
    }
}
