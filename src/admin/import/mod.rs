//! Import, in steps that leave room for a question: read, preview, run.

mod apply;
mod at_most;
mod parse;
mod record;
mod spool;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::Read;
use std::ops::AddAssign;
use std::path::Path;

use serde::Serialize;

use self::record::{Body, Head, Place};
use self::spool::Spool;
use super::pipeline::{InFlight, pipelined};
use super::text::{Text, read_value, unreadable};
use crate::backend::NewVersion;
use crate::error::{Error, Result};
use crate::record::{Annotations, Cause};
use crate::store::requests::Class;
use crate::store::{Pending, Store};
use crate::value::Limits;

/// The search for repeated keys holds about this many in memory, and makes more passes for more.
const KEYS_PER_PASS: u64 = if cfg!(test) { 16 } else { 400_000 };

/// Records that have been read and checked, and wait in a temporary file.
///
/// Reading needs no vault. Give it the limits of the vault that the records are meant for.
/// Each `progress` callback is called once for each record, on the calling thread.
///
/// ```
/// # let directory = tempfile::tempdir().unwrap();
/// # let guilds = playervault::Vault::open(&directory)?.store("Guilds")?;
/// use playervault::Limits;
/// use playervault::admin::{Existing, Import};
///
/// let lines = r#"{"key": "wolves", "value": ["ada", "bob"]}"#;
/// let mut import = Import::from_text("guilds.jsonl", lines.as_bytes(), Limits::default(), || ())?;
/// assert_eq!(import.run(&guilds, Existing::Skip, || ())?.created, 1);
/// # Ok::<(), playervault::Error>(())
/// ```
#[derive(Debug)]
pub struct Import {
    source: String,
    limits: Limits,
    heads: Spool<Head>,
    bodies: Spool<Body>,
    ignored_files: u64,
}

/// What to do with a key that already holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Existing {
    /// Leave it as it is.
    Skip,
    /// Give it a new version.
    Overwrite,
}

/// What an import did, or would do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// Keys that held no value.
    pub created: u64,
    /// Keys that held a value and got a new version.
    pub replaced: u64,
    /// Keys that held a value and were left alone.
    pub skipped: u64,
    /// Ids under `delivered` that the ledger does not have for their record. They have no effect.
    pub unmatched_receipts: u64,
    /// Lines of unsaved data whose player has been saved again since. That later progress is
    /// replaced, and its purchases are delivered again.
    pub superseded: u64,
}

impl Tally {
    /// Keys that got a version.
    pub fn written(&self) -> u64 {
        self.created + self.replaced
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.created += other.created;
        self.replaced += other.replaced;
        self.skipped += other.skipped;
        self.unmatched_receipts += other.unmatched_receipts;
        self.superseded += other.superseded;
    }
}

impl Import {
    /// Reads JSON Lines, or a JSON array, of what [`Exported`](super::Exported) and
    /// [`Unsaved`](crate::Unsaved) serialise to. Errors call the input `name`.
    ///
    /// # Errors
    /// `InvalidInput`, with the line, for the first record that is malformed or past a limit.
    pub fn from_text(
        name: &str,
        input: impl Read,
        limits: Limits,
        mut progress: impl FnMut(),
    ) -> Result<Self> {
        let mut import = Self::new(name, limits)?;
        parse::for_each_record(Text::new(input, &limits), &limits, |(head, body)| {
            progress();
            import.push(&head, &body)
        })
        .map_err(|error| error.about(name))?;
        Ok(import)
    }

    /// Reads a file as [`from_text`](Self::from_text) does, or a folder of `<key>.json` files
    /// that each hold a value.
    pub fn from_path(path: &Path, limits: Limits, progress: impl FnMut()) -> Result<Self> {
        let name = path.display().to_string();
        if !path.is_dir() {
            let file = File::open(path).map_err(|error| unreadable(error).about(&name))?;
            return Self::from_text(&name, file, limits, progress);
        }
        let mut import = Self::new(&name, limits)?;
        import.push_folder(path, progress).map_err(|error| error.about(name))?;
        Ok(import)
    }

    /// How many records were read.
    pub fn records(&self) -> u64 {
        self.heads.len()
    }

    /// How many entries of a folder were passed over, as they are not `.json` files.
    pub fn ignored_files(&self) -> u64 {
        self.ignored_files
    }

    /// Checks the records against `store`, and says what [`run`](Self::run) would do now.
    /// A record without a scope goes to the handle's.
    ///
    /// # Errors
    /// `InvalidInput` for a repeated key or a record of another store, and `SessionLocked` if a
    /// key that would be written is in use. They name the record's line or file.
    pub fn preview(
        &mut self,
        store: &Store,
        existing: Existing,
        mut progress: impl FnMut(),
    ) -> Result<Tally> {
        if store.client().limits != self.limits {
            return Err(Error::invalid("the import was read under other limits than the vault's"));
        }
        let mut check = || {
            refuse_repeats(&mut self.heads, store)?;
            let requests = self.heads.read()?.map(|head| {
                let head = head?;
                let bytes = head.goods.delivered.iter().map(|id| id.len() as u64).sum();
                Ok(InFlight { request: send(store, existing, head, None)?, bytes })
            });
            let mut tally = Tally::default();
            for outcome in pipelined(requests) {
                tally += outcome?;
                progress();
            }
            Ok(tally)
        };
        check().map_err(|error: Error| error.about(&self.source))
    }

    /// Checks as [`preview`](Self::preview) does, and then writes each key by itself.
    ///
    /// # Errors
    /// As `preview`, with nothing written. If storage fails or a player joins during the writes,
    /// the import stops, and the error says how many keys were written.
    pub fn run(
        &mut self,
        store: &Store,
        existing: Existing,
        mut progress: impl FnMut(),
    ) -> Result<Tally> {
        self.preview(store, existing, || ())?;
        let has_failed = Cell::new(false);
        let records = self.heads.read()?.zip(self.bodies.read()?);
        let requests = records.take_while(|_| !has_failed.get()).map(|(head, body)| {
            let (head, body) = (head?, body?);
            let bytes = body.value.len() as u64;
            let version = body.into_version(&self.limits, store.stamp(Cause::Import))?;
            Ok(InFlight { request: send(store, existing, head, Some(version))?, bytes })
        });

        // Writes in flight cannot be called back, so they are counted even after a failure.
        let (mut tally, mut failure) = (Tally::default(), None);
        for outcome in pipelined(requests) {
            match outcome {
                Ok(one) => tally += one,
                Err(error) => {
                    has_failed.set(true);
                    failure.get_or_insert(error);
                }
            }
            progress();
        }
        failure.map_or(Ok(tally), |error| {
            let (source, written) = (&self.source, tally.written());
            Err(error.about(format_args!("stopped after writing {written} keys: {source}")))
        })
    }

    fn new(source: &str, limits: Limits) -> Result<Self> {
        let (heads, bodies) = (Spool::new()?, Spool::new()?);
        Ok(Self { source: source.into(), limits, heads, bodies, ignored_files: 0 })
    }

    fn push(&mut self, head: &Head, body: &Body) -> Result<()> {
        head.check(&self.limits)
            .and_then(|()| body.clone().into_version(&self.limits, Annotations::default()))
            .map_err(|error| error.about(&head.place))?;
        self.heads.push(head)?;
        self.bodies.push(body)
    }

    fn push_folder(&mut self, folder: &Path, mut progress: impl FnMut()) -> Result<()> {
        for entry in fs::read_dir(folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let path = entry.path();
            if !path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json"))
                || path.is_dir()
            {
                self.ignored_files += 1;
                continue;
            }
            let place = Place::File(entry.file_name().to_string_lossy().into());
            let Some(key) = path.file_stem().and_then(|stem| stem.to_str()).map(String::from)
            else {
                return Err(Error::invalid("the name is not valid Unicode").about(place));
            };
            let value = File::open(&path)
                .map_err(unreadable)
                .and_then(|file| read_value(file, &self.limits))
                .map_err(|error| error.about(&place))?;
            let head = Head { place, store: None, scope: None, key, goods: Default::default() };
            self.push(&head, &Body { value: value.to_bytes(), ..Body::default() })?;
            progress();
        }
        if self.records() == 0 {
            return Err(Error::invalid("the folder holds no <key>.json files"));
        }
        Ok(())
    }
}

fn refuse_repeats(heads: &mut Spool<Head>, store: &Store) -> Result<()> {
    let passes = heads.len().div_ceil(KEYS_PER_PASS);
    let hasher = foldhash::quality::FixedState::default();
    for pass in 0..passes {
        let mut seen = foldhash::HashMap::default();
        for head in heads.read()? {
            let Head { place, scope, key, .. } = head?;
            let name = (scope.filter(|scope| scope != store.scope()), key);
            if hasher.hash_one(&name) % passes != pass {
                continue;
            }
            if let Some(first) = seen.get(&name) {
                let message = format_args!("the key {:?} is repeated from {first}", name.1);
                return Err(Error::invalid(message).about(place));
            }
            seen.insert(name, place);
        }
    }
    Ok(())
}

/// Queues the request for one record. Its error names the record's place.
fn send(
    store: &Store,
    existing: Existing,
    Head { place, store: meant_for, scope, key, goods }: Head,
    version: Option<NewVersion>,
) -> Result<Pending<Tally>> {
    if let Some(other) = meant_for.filter(|name| name != store.name()) {
        let message = format_args!("the record belongs in store {other:?}, not {:?}", store.name());
        return Err(Error::invalid(message).about(place));
    }
    let address = store.in_scope(scope.as_deref().unwrap_or(store.scope()))?.address(&key)?;
    Ok(store.client().request([address.clone()].into(), Class::Normal, move |turn| async move {
        let outcome = apply::apply(&turn, &address, existing, &goods, version).await;
        outcome.map_err(|error| error.about(address).about(place))
    }))
}
