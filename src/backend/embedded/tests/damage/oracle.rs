//! A small vault with a bit of everything, and what must hold of any damaged copy of it.

use bytes::Bytes;
use pollster::block_on;

use super::super::rig::{Opened, Rig};
use super::super::workload::pin;
use crate::backend::conformance::driver::{key, write};
use crate::backend::embedded::Crash;
use crate::backend::{Content, Findings, Lifetime, Mutation, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::record::{Address, At, LockChange, PinChange, Reserved};
use crate::value::Document;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stop {
    Closed,
    /// There is no index to start from.
    Killed,
}

/// Something that was acknowledged.
enum Fact {
    Version(Address, u64, Option<Document>),
    Current(Address, Option<Document>),
    Entry(Address, Bytes),
}

pub(super) struct Specimen {
    pub(super) rig: Rig,
    facts: Vec<Fact>,
}

/// What became of a damaged copy.
#[derive(Debug)]
pub(super) struct Fate {
    pub(super) findings: Findings,
    /// How many keys gave an error, or `None` if the vault refused to open.
    pub(super) keys_hit: Option<usize>,
}

impl Fact {
    fn address(&self) -> &Address {
        let (Fact::Version(address, ..) | Fact::Current(address, _) | Fact::Entry(address, _)) =
            self;
        address
    }

    fn holds(&self, vault: &Opened) -> Result<bool> {
        let value = |address, at| {
            Ok(block_on(vault.backend.read_version(address, at))?.map(|found| found.value))
        };
        Ok(match self {
            Fact::Version(address, number, wanted) => {
                value(address, At::Version(*number))? == Some(wanted.clone())
            }
            Fact::Current(address, wanted) => value(address, At::Latest)? == Some(wanted.clone()),
            Fact::Entry(address, wanted) => block_on(vault.backend.read_entry(address))?
                .is_some_and(|entry| entry.value == *wanted),
        })
    }

    fn is_listed_in(&self, findings: &Findings) -> bool {
        let mut losses = findings.losses.iter().filter(|loss| loss.address == *self.address());
        losses.any(|loss| match self {
            Fact::Version(_, number, _) => {
                loss.versions().is_some_and(|lost| lost.contains(number))
            }
            _ => loss.is_current(),
        })
    }
}

fn value(n: u64) -> Document {
    Document::encode(&(["a sword, a shield and some rope"; 2], n)).unwrap()
}

impl Specimen {
    /// `a` has versions in the archive and in the log, `b` only in the archive, and `c` only in the
    /// log. `padding` more versions of `d` spread the log over several segments.
    pub(super) fn new(stop: Stop, padding: u64) -> Self {
        let mut specimen = Self { rig: Rig::new(1), facts: Vec::new() };
        let vault = specimen.rig.open();
        specimen.commit(&vault, &[("a", Some(1)), ("b", Some(2))], Some("paid"));
        specimen.commit(&vault, &[("a", Some(3))], Some("paid with a very long receipt"));
        vault.put([pin(key("a"), PinChange::Pin(1))]).unwrap();
        vault.compact().unwrap();
        specimen.commit(&vault, &[("a", Some(4)), ("c", Some(5))], None);
        (0..padding).for_each(|n| specimen.commit(&vault, &[("d", Some(n))], None));
        specimen.commit(&vault, &[("c", None)], Some("paid too"));
        specimen.commit(&vault, &[("a", Some(6))], None);
        if stop == Stop::Closed {
            vault.stepper.close();
        }
        specimen.rig.disk().crash(Crash::Kill);
        specimen
    }

    fn commit(
        &mut self,
        vault: &Opened,
        values: &[(&str, Option<u64>)],
        receipt: Option<&'static str>,
    ) {
        let mut writes = Vec::new();
        for (name, n) in values {
            let (address, new) = (key(name), n.map(value));
            let number = vault.state(name).latest.map_or(1, |latest| latest.info.number + 1);
            writes.push(write(
                name,
                LockChange::Keep,
                Some(new.clone().map_or(Content::Tombstone, Content::Full)),
            ));
            self.facts.retain(|fact| !matches!(fact, Fact::Current(old, _) if *old == address));
            self.facts.extend([
                Fact::Version(address.clone(), number, new.clone()),
                Fact::Current(address, new),
            ]);
        }
        if let Some(id) = receipt {
            let (address, lifetime) = (Reserved::Receipts.address(id), Lifetime::Forever);
            writes.push(Write::entry(
                address.clone(),
                None,
                Mutation::PutEntry { value: id.into(), lifetime },
            ));
            self.facts.push(Fact::Entry(address, id.into()));
        }
        vault.put(writes).unwrap();
    }

    /// Whether each fact can be read. It is never answered wrongly.
    fn readable(&self, vault: &Opened, label: &str) -> Vec<bool> {
        let check = |fact: &Fact| match fact.holds(vault) {
            Ok(true) => true,
            Err(error) if error.kind() == ErrorKind::Corrupt => false,
            other => panic!("{label}: {} gave {other:?}", fact.address()),
        };
        self.facts.iter().map(check).collect()
    }

    /// Verifies, salvages, opens and compacts a copy that `damage` has been at.
    pub(super) fn suffer(&self, label: &str, damage: impl FnOnce(&Rig)) -> Fate {
        let rig = self.rig.twin();
        damage(&rig);
        let files = rig.disk().files();
        let (salvaged, findings) = rig.salvage().unwrap_or_else(|error| panic!("{label}: {error}"));
        assert_eq!(rig.verify_closed().as_ref(), Ok(&findings), "{label}");
        assert!(rig.disk().files() == files, "{label}: looking changed the files");

        let salvaged = salvaged.open();
        assert!(salvaged.verify_while(|| {}).unwrap().is_sound(), "{label}");
        for fact in &self.facts {
            let (is_there, is_listed) =
                (fact.holds(&salvaged) == Ok(true), fact.is_listed_in(&findings));
            // A key that has lost every version is removed, as it may have been before.
            let is_excused = if is_there {
                matches!(fact, Fact::Current(_, None))
            } else {
                findings.has_unknown_losses
            };
            assert!(
                is_there != is_listed || is_excused,
                "{label}: {}, {findings:?}",
                fact.address()
            );
        }

        let vault = match rig.try_open() {
            Ok(vault) => vault,
            Err(error) => {
                assert!(
                    error.kind() == ErrorKind::Corrupt && !findings.is_sound(),
                    "{label}: {error:?}, {findings:?}"
                );
                return Fate { findings, keys_hit: None };
            }
        };
        let readable = self.readable(&vault, label);
        let mut keys_hit = std::collections::BTreeSet::new();
        for (fact, is_readable) in self.facts.iter().zip(&readable) {
            assert!(
                !is_readable || fact.holds(&salvaged) == Ok(true),
                "{label}: {} was not salvaged",
                fact.address()
            );
            keys_hit.extend((!is_readable).then(|| fact.address()));
        }
        assert!(
            keys_hit.is_empty()
                || !(findings.is_sound() || vault.verify_while(|| {}).unwrap().is_sound()),
            "{label}"
        );

        let compacted = vault.compact();
        assert!(
            compacted.as_ref().map_or_else(|error| error.kind() == ErrorKind::Corrupt, |_| true),
            "{label}: {compacted:?}"
        );
        // One damaged block or body is tied to its key, and so does not stop it.
        let is_tied = |damage: &Error| {
            ["the block", "the record"].iter().any(|start| damage.to_string().starts_with(start))
        };
        assert!(
            compacted.is_ok() || !matches!(&findings.damage[..], [only] if is_tied(only)),
            "{label}: {compacted:?}"
        );
        let after = self.readable(&vault, label);
        assert!(
            readable.iter().zip(after).all(|(before, after)| after || !before),
            "{label}: compaction spread it"
        );
        Fate { findings, keys_hit: Some(keys_hit.len()) }
    }
}
