//! Writes a vault, stops it, damages its files, and then salvages, opens and compacts it.
//!
//! Each answer must be right or a corruption error. With the checksums switched off any answer
//! will do, but nothing may panic, hang or take much memory.

#![no_main]

use std::collections::BTreeMap;

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use playervault::fuzzing::{ignore_checksums, salvage};
use playervault::testing::{Crash, SimulatedDisk, Simulation};
use playervault::{
    Cause, Error, ErrorKind, Order, Paging, Pending, Result, Retry, Store, Vault, VersionQuery,
};

#[derive(Arbitrary, Debug)]
struct Input {
    seed: u8,
    stop: Stop,
    checksums: Checksums,
    harms: Vec<(u8, Harm)>,
    steps: Vec<Step>,
}

#[derive(Arbitrary, Debug)]
enum Step {
    Set { key: u8, fill: u8, len: u8 },
    Remove(u8),
    Pin(u8),
    Compact,
}

#[derive(Arbitrary, Debug, PartialEq)]
enum Stop {
    Close,
    Kill,
    PowerCut,
}

#[derive(Arbitrary, Debug, PartialEq)]
enum Checksums {
    Checked,
    Ignored,
}

#[derive(Arbitrary, Debug)]
enum Harm {
    Flip { at: u16, bits: u8 },
    Overwrite { at: u16, with: [u8; 10], len: u8 },
    Zero { at: u16, len: u16 },
    Shift { from: u16, to: u16, len: u8 },
    Truncate(u16),
    ReplaceByFile(u8),
    Remove,
}

/// Each key's versions.
type Model = BTreeMap<String, Vec<Option<Vec<u8>>>>;

struct Running {
    simulation: Simulation,
    vault: Vault,
    store: Store,
}

fuzz_target!(|input: Input| {
    ignore_checksums(false);
    let (simulation, model) = write(&input);
    let may_lose_the_end = damage(simulation.disk(), &input);
    let is_checked = input.checksums == Checksums::Checked;
    ignore_checksums(!is_checked);

    let salvaged = Simulation::new(0);
    let memory = allocation_counter::measure(|| {
        let findings = salvage(simulation.disk(), salvaged.disk());
        let opened = open(simulation);
        if !is_checked {
            return opened.into_iter().for_each(|mut running| running.exercise(&model));
        }
        let findings = findings.expect("salvage goes on past any damage");
        let mut copy = open(salvaged).expect("a salvaged vault opens");
        assert!(copy.run(copy.vault.verify()).unwrap().is_sound());
        for (key, number, value) in versions(&model) {
            let is_listed = findings.losses.iter().any(|loss| {
                loss.key() == key && loss.versions().is_some_and(|lost| lost.contains(&number))
            });
            let query = VersionQuery::new(Order::NewestFirst);
            let newest = copy
                .run(copy.store.list_versions(key, query, Paging::first(1)))
                .unwrap()
                .items
                .pop();
            // Salvage's own version takes the first number that it does not know to be used.
            let is_restored = newest.is_some_and(|info| {
                info.version() == number && info.causes().contains(Cause::Restore)
            });
            match copy.run(copy.store.get_version(key, number)) {
                Ok(_) if is_restored => assert!(findings.has_unknown_losses || may_lose_the_end),
                Ok(found) => assert!(found == *value && !is_listed),
                Err(_) => assert!(is_listed || findings.has_unknown_losses || may_lose_the_end),
            }
        }
        match opened {
            Ok(mut running) => {
                running.check(&model, may_lose_the_end);
                let compacted = running.run(running.vault.compact());
                assert!(compacted.is_ok() || !findings.is_sound(), "{compacted:?}");
                running.check(&model, may_lose_the_end);
            }
            Err(error) => {
                assert!(error.kind() == ErrorKind::Corrupt && !findings.is_sound(), "{error}")
            }
        }
    });
    assert!(memory.bytes_max < 32 << 20, "{} bytes", memory.bytes_max);
});

fn versions(model: &Model) -> impl Iterator<Item = (&str, u64, &Option<Vec<u8>>)> {
    model.iter().flat_map(|(key, values)| {
        (1..).zip(values).map(move |(number, value)| (&**key, number, value))
    })
}

fn open(mut simulation: Simulation) -> Result<Running> {
    let connection = simulation.connect()?;
    let settings = Vault::builder().retry(Retry::default().with_attempts(1));
    let vault = simulation.open(settings, &connection)?;
    Ok(Running { store: vault.store("Store")?, simulation, vault })
}

fn write(input: &Input) -> (Simulation, Model) {
    let (mut running, mut model) =
        (open(Simulation::new(input.seed.into())).unwrap(), Model::new());
    let (store, name) = (running.store.clone(), |key: &u8| format!("k{}", key % 5));
    for step in input.steps.iter().take(40) {
        match step {
            Step::Set { key, fill, len } => {
                let value: Vec<u8> = (0..*len).chain([*fill]).collect();
                running.run(store.set(&name(key), &value)).unwrap();
                model.entry(name(key)).or_default().push(Some(value));
            }
            Step::Remove(key) => {
                let tombstone = running.run(store.remove(&name(key))).unwrap();
                model.entry(name(key)).or_default().extend(tombstone.map(|_| None));
            }
            Step::Pin(key) => drop(running.run(store.pin(&name(key), 1))),
            Step::Compact => assert!(running.run(running.vault.compact()).is_ok()),
        }
    }
    match input.stop {
        Stop::Close => running.simulation.close(),
        Stop::Kill => running.simulation.crash(Crash::Kill),
        Stop::PowerCut => running.simulation.crash(Crash::PowerCut),
    }
    (running.simulation, model)
}

/// Returns whether the end of the log may now pass for a torn write. That takes damage to the
/// newest segment, and a crash or damage to the file that records its end.
fn damage(disk: &SimulatedDisk, input: &Input) -> bool {
    let before = disk.files();
    let names: Vec<_> = before.keys().filter(|name| *name != "reserve").collect();
    let pick = |file: &u8| names[usize::from(*file) % names.len()];
    for (file, harm) in input.harms.iter().take(6) {
        let mut bytes = disk.files().remove(pick(file)).unwrap_or_default();
        let size = bytes.len();
        let span = |at: &u16, len: usize| {
            let start = usize::from(*at) % (size + 1);
            start..size.min(start + len)
        };
        match harm {
            Harm::Flip { at, bits } => bytes[span(at, 1)].iter_mut().for_each(|byte| *byte ^= bits),
            Harm::Overwrite { at, with, len } => {
                bytes[span(at, usize::from(len % 11))]
                    .iter_mut()
                    .zip(with)
                    .for_each(|(byte, new)| *byte = *new);
            }
            Harm::Zero { at, len } => bytes[span(at, (*len).into())].fill(0),
            Harm::Shift { from, to, len } => {
                let moved = bytes[span(from, (*len).into())].to_vec();
                bytes.splice(span(to, moved.len()), moved);
            }
            Harm::Truncate(at) => bytes.truncate(span(at, 0).start),
            Harm::ReplaceByFile(other) => bytes.clone_from(&before[pick(other)]),
            Harm::Remove => {}
        }
        disk.replace_file(pick(file), (!matches!(harm, Harm::Remove)).then_some(bytes));
    }
    let after = disk.files();
    let is_harmed = |name: &str| before.get(name) != after.get(name);
    let newest = names.iter().rfind(|name| name.ends_with(".pvlog")).unwrap();
    is_harmed(newest) && (input.stop != Stop::Close || is_harmed("newest.pvhead"))
}

impl Running {
    fn run<T>(&mut self, pending: Pending<T>) -> Result<T, Error> {
        self.simulation.run(pending).expect("the request never ended")
    }

    fn check(&mut self, model: &Model, may_lose_the_end: bool) {
        for (key, number, value) in versions(model) {
            match self.run(self.store.get_version(key, number)) {
                Ok(found) => assert_eq!(found, *value),
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    assert!(may_lose_the_end, "{error}")
                }
                Err(error) => assert_eq!(error.kind(), ErrorKind::Corrupt),
            }
        }
        for (key, values) in model.iter().filter(|_| !may_lose_the_end) {
            match self.run(self.store.get(key)) {
                Ok(found) => assert_eq!(found, values.last().cloned().flatten()),
                Err(error) => assert_eq!(error.kind(), ErrorKind::Corrupt),
            }
        }
    }

    fn exercise(&mut self, model: &Model) {
        for (key, number, _) in versions(model) {
            let _ = self.run(self.store.get_version::<Vec<u8>>(key, number));
        }
        for key in model.keys() {
            for order in [Order::OldestFirst, Order::NewestFirst] {
                let _ = self.run(self.store.list_versions(
                    key,
                    VersionQuery::new(order),
                    Paging::first(9),
                ));
            }
            let _ = self.run(self.store.get_at::<Vec<u8>>(key, self.vault.now()));
            let _ = self.run(self.store.set(key, &[1; 99][..]));
        }
        let _ = self.run(self.vault.verify());
        let _ = self.run(self.vault.compact());
    }
}
