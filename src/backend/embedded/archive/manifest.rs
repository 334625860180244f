//! Says which packs are the archive, and where the log begins. It is stored twice.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::super::disk::{Disk, Sizes, write_whole};
use super::super::format::{self, Magic};
use super::super::log::FIRST_SEGMENT;
use super::super::totals::Totals;
use super::super::{corrupt, tolerate_damage};
use super::layout::{Contents, DATA_FILES, KEY_FILES, Span};
use super::{Packs, pack_id};
use crate::error::{Error, Result};
use crate::host::Time;
use crate::record::{Address, Ageing};

pub(super) const FILES: [&str; 2] = ["manifest-1.pvlist", "manifest-2.pvlist"];
const MAGIC: Magic = b"PLRVLIST";

/// In postcard's encoding, this is the file format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in super::super) struct Manifest {
    pub(in super::super) vault: Uuid,
    /// Rises with every save, so that the newer copy is known.
    generation: u64,
    /// In order, from the lowest address.
    pub(super) spans: Vec<Span>,
    /// The size of each pack.
    packs: BTreeMap<u32, u64>,
    last_pack: u32,
    /// What the log before its first segment added up to.
    pub(in super::super) totals: Totals,
    pub(in super::super) ageing: Ageing,
    /// When retention last went over every key.
    pub(in super::super) compacted: Time,
}

/// What the two copies say.
pub(in super::super) struct Manifests {
    pub(in super::super) newest: Option<Manifest>,
    pub(in super::super) both_agree: bool,
    pub(in super::super) damage: Vec<Error>,
}

impl Manifests {
    pub(in super::super) fn read(disk: &dyn Disk) -> Result<Self> {
        let (names, mut copies, mut damage) = (disk.names()?, Vec::new(), Vec::new());
        for name in FILES.into_iter().filter(|name| names.iter().any(|listed| listed == name)) {
            match tolerate_damage(Manifest::read(disk, name))? {
                Ok(copy) => copies.push(copy),
                Err(error) => damage.push(error),
            }
        }
        let both_agree = matches!(&copies[..], [one, two] if one.generation == two.generation);
        let newest = copies.into_iter().max_by_key(|copy| copy.generation);
        Ok(Self { newest, both_agree, damage })
    }
}

impl Manifest {
    /// For a vault whose log is still whole.
    pub(in super::super) fn empty(vault: Uuid, now: Time) -> Self {
        Self {
            vault,
            generation: 0,
            spans: vec![Span { from: Address::lowest(), through: FIRST_SEGMENT, pack: None }],
            packs: BTreeMap::new(),
            last_pack: 0,
            totals: Totals::default(),
            ageing: Ageing::default(),
            compacted: now,
        }
    }

    fn read(disk: &dyn Disk, name: &str) -> Result<Self> {
        let manifest: Self = format::unframe(MAGIC, &disk.read_whole(name)?, name)?;
        let is_whole = manifest.spans.first().is_some_and(|span| span.from == Address::lowest())
            && manifest.spans.is_sorted_by(|a, b| a.from < b.from)
            && manifest.first_segment() >= FIRST_SEGMENT;
        is_whole.then_some(manifest).ok_or_else(|| corrupt(format_args!("{name} is damaged")))
    }

    /// The packs among `names` that were started after this was saved, oldest first.
    pub(in super::super) fn later_packs(&self, names: &[String]) -> BTreeSet<u32> {
        names.iter().filter_map(|name| pack_id(name)).filter(|id| *id > self.last_pack).collect()
    }

    /// Takes in those packs, for when the manifest that had them is lost. Keys that no pack covers
    /// need the log from where they did before.
    pub(in super::super) fn catch_up_with(
        &mut self,
        packs: &Packs,
        names: &[String],
    ) -> Result<()> {
        for id in self.later_packs(names) {
            if let Ok(contents) = tolerate_damage(packs.get(id).contents())? {
                self.put(id, 0, &contents);
            }
        }
        Ok(())
    }

    /// After an error, either copy may be old or new.
    pub(in super::super) fn save(&mut self, disk: &dyn Disk) -> Result<()> {
        self.generation = self.generation.saturating_add(1);
        let bytes = format::frame(MAGIC, self);
        FILES.iter().try_for_each(|name| write_whole(disk, name, &bytes))
    }

    /// No key needs the log before this segment.
    pub(in super::super) fn first_segment(&self) -> u32 {
        self.spans.iter().map(|span| span.through).min().unwrap_or(FIRST_SEGMENT)
    }

    pub(in super::super) fn sizes(&self) -> Sizes {
        self.packs.values().copied().fold(Sizes::default(), Sizes::with)
    }

    /// The size of the packs that `other` does not have.
    pub(in super::super) fn bytes_not_in(&self, other: &Self) -> u64 {
        let own = self.packs.iter().filter(|(id, _)| !other.has_pack(**id));
        own.fold(0, |sum, (_, bytes)| sum.saturating_add(*bytes))
    }

    pub(in super::super) fn packs(&self) -> impl Iterator<Item = u32> {
        self.packs.keys().copied()
    }

    pub(in super::super) fn has_pack(&self, id: u32) -> bool {
        self.packs.contains_key(&id)
    }

    /// The damage of each pack that has at most `files_left` of its two files among `names`.
    pub(in super::super) fn packs_down_to(
        &self,
        files_left: usize,
        names: &[String],
    ) -> Vec<Error> {
        let names: foldhash::HashSet<_> = names.iter().collect();
        let missing = |id| {
            let mut files = [DATA_FILES, KEY_FILES].map(|files| files.name(id)).to_vec();
            files.retain(|name| !names.contains(name));
            if 2 - files.len() <= files_left { files } else { Vec::new() }
        };
        self.packs()
            .flat_map(missing)
            .map(|name| corrupt(format_args!("{name} is missing")))
            .collect()
    }

    pub(in super::super) fn new_pack_id(&mut self) -> u32 {
        self.last_pack = self.last_pack.wrapping_add(1);
        self.last_pack
    }

    /// The spans of a new pack. Keys that an unfinished compaction took further stay there.
    pub(super) fn spans_for(
        &self,
        pack: u32,
        from: &Address,
        until: Option<&Address>,
        through: u32,
    ) -> Vec<Span> {
        let replaced = self.spans[Span::index_of(&self.spans, from)..].iter();
        let mut spans: Vec<_> = replaced
            .take_while(|old| until.is_none_or(|until| old.from < *until))
            .map(|old| Span {
                from: from.max(&old.from).clone(),
                through: old.through.max(through),
                pack: Some(pack),
            })
            .collect();
        spans.dedup_by_key(|span| span.through);
        spans
    }

    /// Puts a pack in place of whatever held its keys.
    pub(super) fn put(&mut self, id: u32, bytes: u64, contents: &Contents) {
        let Some(from) = contents.spans.first().map(|span| &span.from) else { return };
        let after = contents.until.iter().flat_map(|until| {
            let (cut, rest) = self.spans[Span::index_of(&self.spans, until)..].split_at(1);
            cut.iter().map(|cut| Span { from: until.clone(), ..*cut }).chain(rest.iter().cloned())
        });
        let before = self.spans.iter().take_while(|span| span.from < *from);
        self.spans = before.chain(&contents.spans).cloned().chain(after).collect();
        self.packs.insert(id, bytes);
        let used: foldhash::HashSet<_> = self.spans.iter().filter_map(|span| span.pack).collect();
        self.packs.retain(|id, _| used.contains(id));
    }
}
