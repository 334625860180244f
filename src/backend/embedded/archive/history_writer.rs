//! Takes one key's versions, oldest first, and writes those that stay into a pack.

use std::mem;

use bytes::Bytes;

use super::super::body::{Body, Rebuilder};
use super::super::format::encode;
use super::super::versions::{TINY, delta_if_it_pays};
use super::PackWriter;
use super::layout::{History, Member, Run, Stored};
use crate::error::Result;
use crate::record::{Ageing, Fate, Pins, Retention, Superseded, VersionInfo};

/// Bounds the work of reading one version, and what one damaged block can take.
const RUN_VERSIONS: usize = 64;

/// Which versions stay.
#[derive(Clone)]
pub(in super::super) enum Selection {
    All,
    Readable,
    Retained { policy: Retention, ageing: Ageing, pins: Pins },
}

pub(in super::super) struct HistoryWriter<'a, 'd> {
    pack: &'a mut PackWriter<'d>,
    selection: &'a Selection,
    history: Option<History>,
    /// Its fate depends on the version after it.
    undecided: Option<Stored>,
    /// At the last decided version.
    values: Rebuilder,
    /// What the next version that stays can be a delta against.
    base: Base,
    /// The open run. It always has the last version that stayed.
    members: Vec<Member>,
    bodies: Vec<u8>,
    pub(in super::super) dropped: u64,
}

enum Base {
    /// Nothing has been dropped since the last version that stayed.
    Previous,
    Earlier(Option<Bytes>),
}

impl<'a, 'd> HistoryWriter<'a, 'd> {
    /// `before` is the history from which the first versions will come.
    pub(in super::super) fn new(
        pack: &'a mut PackWriter<'d>,
        selection: &'a Selection,
        before: Option<&History>,
    ) -> Self {
        let history = before.map(|&History { since, expired_before, .. }| History {
            since,
            expired_before,
            ..History::default()
        });
        Self {
            pack,
            selection,
            history,
            undecided: None,
            values: Rebuilder::default(),
            base: Base::Previous,
            members: Vec::new(),
            bodies: Vec::new(),
            dropped: 0,
        }
    }

    /// A delta must fit the version that was pushed before it.
    pub(in super::super) fn push(&mut self, version: Stored) -> Result<()> {
        self.history
            .get_or_insert_with(|| History { since: version.info.created, ..History::default() });
        self.decide(Some(&version.info))?;
        self.undecided = Some(version);
        Ok(())
    }

    /// `None` if no version stayed.
    pub(in super::super) fn finish(&mut self) -> Result<Option<Box<History>>> {
        self.decide(None)?;
        let Some(last) = self.members.last_mut() else { return Ok(None) };
        last.until = None;
        let latest = last.info.clone();
        self.close_run()?;
        Ok(self.history.take().map(|history| Box::new(History { latest, ..history })))
    }

    fn decide(&mut self, next: Option<&VersionInfo>) -> Result<()> {
        let Some(version) = self.undecided.take() else { return Ok(()) };
        let fate = match (self.selection, next) {
            (Selection::Readable, _) if matches!(version.body, Body::Lost) => Fate::Thin,
            (Selection::Retained { policy, ageing, pins }, Some(next))
                if !pins.contains(version.info.number) =>
            {
                policy.fate(&Superseded {
                    version: &version.info,
                    next,
                    age: ageing.age(next.time),
                    follows_a_kept_version: !self.members.is_empty(),
                })
            }
            _ => Fate::Keep,
        };
        if fate == Fate::Keep {
            return self.keep(version);
        }
        if let Some((history, next)) =
            self.history.as_mut().zip(next).filter(|_| fate == Fate::Expire)
            && history.expired_before.is_none_or(|mark| mark.number < next.number)
        {
            history.expired_before = Some(next.into());
        }
        if matches!(self.base, Base::Previous) {
            self.base = Base::Earlier(self.values.value());
            self.members.last_mut().map(|last| last.until.get_or_insert(version.info.time));
        }
        self.values.advance(version.body);
        self.dropped += 1;
        Ok(())
    }

    fn keep(&mut self, Stored { info, until, body }: Stored) -> Result<()> {
        let size = info.size.unwrap_or(0) as usize;
        if self.members.len() >= RUN_VERSIONS
            || self.bodies.len() >= self.pack.settings.run_bytes.max(3 * size)
        {
            self.close_run()?;
        }
        let base = mem::replace(&mut self.base, Base::Previous);
        let base = if self.members.is_empty() { Base::Earlier(None) } else { base };
        let (form, bytes) = self.repack(body, base).into_parts();
        self.bodies.extend_from_slice(&bytes);
        self.members.push(Member { info, until, form, body_len: bytes.len() as u32 });
        Ok(())
    }

    /// Moves on to `body`, and returns it as it is best stored after `base`.
    fn repack(&mut self, body: Body, base: Base) -> Body {
        let old = match (&body, base) {
            (Body::Delta { .. }, Base::Previous) | (Body::Tombstone | Body::Lost, _) => {
                self.values.advance(body.clone());
                return body;
            }
            (Body::Whole(value), Base::Previous) if value.len() < TINY => None,
            (_, Base::Previous) => self.values.value(),
            (_, Base::Earlier(old)) => old,
        };
        self.values.advance(body);
        let Some(new) = self.values.value() else { return Body::Lost };
        match old.and_then(|old| delta_if_it_pays(&old, &new)) {
            Some(splices) => Body::Delta { splices: splices.encoded, len: splices.len },
            None => Body::Whole(new),
        }
    }

    fn close_run(&mut self) -> Result<()> {
        let Some((first, last)) = self.members.first().zip(self.members.last()) else {
            return Ok(());
        };
        let mut members = Vec::new();
        encode(&self.members, &mut members);
        let run = Run {
            first: (&first.info).into(),
            last: (&last.info).into(),
            members: self.pack.add_block(&members)?,
            bodies: self.pack.add_block(&self.bodies)?,
        };
        self.history.iter_mut().for_each(|history| history.runs.push(run));
        self.members.clear();
        self.bodies.clear();
        Ok(())
    }
}
