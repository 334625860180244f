//! What a vault should hold, and a check of a vault against that.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use pollster::block_on;

use crate::backend::conformance::driver::Driver;
use crate::backend::{Content, Fetch, HistoryRange, Mutation, Order, Scan, Write};
use crate::delta::rebuild;
use crate::error::ErrorKind;
use crate::host::Time;
use crate::record::{Address, At, Cause, Causes, Lock, PinChange, Retention, VersionInfo};
use crate::value::Document;

const KEPT_WHOLE: Duration = Duration::from_secs(10);
const KEPT: Duration = Duration::from_secs(100);

/// The most that a vault may drop and still pass.
pub(super) fn policy() -> Retention {
    Retention::everything().keep_for(KEPT).thin_after(KEPT_WHOLE, 3 * KEPT_WHOLE)
}

#[derive(Clone, Default)]
pub(super) struct Model {
    pub(super) records: BTreeMap<Address, Record>,
    pub(super) entries: BTreeMap<Address, Bytes>,
}

#[derive(Clone, Default)]
pub(super) struct Record {
    /// From version 1.
    pub(super) versions: Vec<Version>,
    lock: Option<Lock>,
    pins: BTreeSet<u64>,
}

#[derive(Clone)]
pub(super) struct Version {
    pub(super) value: Option<Document>,
    /// The commit's own time may be a few microseconds later.
    sent: Time,
    causes: Causes,
}

impl Record {
    pub(super) fn current(&self) -> Option<&Document> {
        self.versions.last()?.value.as_ref()
    }

    pub(super) fn must_keep(&self, number: u64, now: Time) -> bool {
        let Some(next) = self.versions.get(number as usize) else { return true };
        let is_autosave = self.versions[number as usize - 1].causes == Cause::Autosave.into();
        self.pins.contains(&number)
            || now.since(next.sent) < if is_autosave { KEPT_WHOLE } else { KEPT }
    }
}

macro_rules! ensure_eq {
    ($found:expr, $wanted:expr, $($what:tt)*) => {
        match ($found, $wanted) {
            (found, wanted) if found == wanted => {}
            (found, wanted) => {
                let both: String = format!("{found:?}, and not {wanted:?}").chars().take(400).collect();
                return Err(format!("{}: {both}", format_args!($($what)*)));
            }
        }
    };
}

impl Model {
    pub(super) fn record(&mut self, address: &Address) -> &mut Record {
        self.records.entry(address.clone()).or_default()
    }

    pub(super) fn apply(&mut self, writes: &[Write], sent: Time) {
        for Write { address, mutation, .. } in writes {
            match mutation {
                Mutation::PutEntry { value, .. } => {
                    drop(self.entries.insert(address.clone(), value.clone()))
                }
                Mutation::DeleteEntry => drop(self.entries.remove(address)),
                Mutation::Pin(PinChange::Pin(version)) => {
                    self.record(address).pins.insert(*version);
                }
                Mutation::Pin(PinChange::Unpin(version)) => {
                    self.record(address).pins.remove(version);
                }
                Mutation::Record { lock, version } => {
                    let record = self.record(address);
                    lock.apply(&mut record.lock);
                    if let Some(new) = version {
                        let value = value_of(&new.content, record.current());
                        record.versions.push(Version {
                            value,
                            sent,
                            causes: new.annotations.causes,
                        });
                    }
                }
            }
        }
    }

    /// The error says what differs.
    pub(super) fn compare(&self, vault: &Driver) -> Result<(), String> {
        let everything = Scan::of_prefix("", 999);
        let entries = block_on(vault.backend.scan_entries(&everything));
        let entries =
            entries.map(|found| found.into_iter().map(|(key, entry)| (key, entry.value)).collect());
        ensure_eq!(entries, Ok(self.entries.clone()), "entries");

        let listed = block_on(vault.backend.scan_records(&everything));
        let listed = listed.map(|found| {
            found
                .into_iter()
                .filter_map(|(key, state)| Some((key, state.latest?.info.number)))
                .collect()
        });
        let counts =
            self.records.iter().map(|(key, record)| (key.clone(), record.versions.len() as u64));
        ensure_eq!(listed, Ok(counts.filter(|(_, count)| *count > 0).collect::<Vec<_>>()), "keys");

        let stores = block_on(vault.backend.scan_stores(&everything));
        let bytes = self
            .records
            .values()
            .filter_map(Record::current)
            .map(|value| value.as_msgpack().len() as u64);
        ensure_eq!(
            stores.map(|stores| stores.iter().map(|store| store.bytes).sum()),
            Ok(bytes.sum::<u64>()),
            "bytes"
        );
        self.records.iter().try_for_each(|(address, record)| record.compare(address, vault))
    }
}

impl Record {
    fn compare(&self, address: &Address, vault: &Driver) -> Result<(), String> {
        let state = block_on(vault.backend.read(address, Fetch::WithValue));
        let state = state.map(|state| (state.lock, state.latest.and_then(|latest| latest.value)));
        ensure_eq!(state, Ok((self.lock.clone(), self.current().cloned())), "{address}");

        let list = |order| {
            let mut listed = Vec::new();
            loop {
                let after = listed.last().map(|info: &VersionInfo| info.number);
                let range = HistoryRange { times: HistoryRange::ALL_TIMES, order, after, limit: 5 };
                let page = block_on(vault.backend.history(address, &range))
                    .map_err(|error| error.to_string())?;
                listed.extend_from_slice(&page);
                if page.len() < range.limit {
                    return Ok::<_, String>(listed);
                }
            }
        };
        let listed = list(Order::OldestFirst)?;
        ensure_eq!(
            &list(Order::NewestFirst)?.into_iter().rev().collect::<Vec<_>>(),
            &listed,
            "{address}, listed backwards"
        );
        for (number, version) in (1..).zip(&self.versions) {
            let read = |at| {
                block_on(vault.backend.read_version(address, at))
                    .map(|found| found.map(|found| found.value))
            };
            let Some(info) = listed.iter().find(|info| info.number == number) else {
                ensure_eq!(
                    self.must_keep(number, vault.clock.now()),
                    false,
                    "{address}, version {number} is gone"
                );
                // Only autosaves may lie between it and a version that stands in for it.
                let earlier = listed.iter().rfind(|info| info.number < number);
                let is_thinned = earlier.is_some_and(|earlier| {
                    let between = &self.versions[earlier.number as usize..number as usize];
                    between.iter().all(|version| version.causes == Cause::Autosave.into())
                });
                let answer = read(At::Version(number)).map_err(|error| error.kind());
                let is_right =
                    answer == Err(ErrorKind::NotFound) || (is_thinned && answer == Ok(None));
                ensure_eq!(is_right, true, "{address}, dropped version {number} gave {answer:?}");
                continue;
            };
            ensure_eq!(
                info.is_pinned,
                self.pins.contains(&number),
                "{address}, pin of version {number}"
            );
            for at in [At::Version(number), At::Time(info.time)] {
                ensure_eq!(read(at), Ok(Some(version.value.clone())), "{address}, {at:?}");
            }
        }
        Ok(())
    }
}

fn value_of(content: &Content, old: Option<&Document>) -> Option<Document> {
    match content {
        Content::Full(value) => Some(value.clone()),
        Content::Tombstone => None,
        Content::Splices(splices) => {
            let new = rebuild(old.unwrap().as_msgpack(), &[&splices.encoded], splices.len);
            Some(Document::from_msgpack(new.unwrap()).unwrap())
        }
    }
}
