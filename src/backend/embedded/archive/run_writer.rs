//! Stores one key's versions in runs, as deltas wherever that pays.

use std::mem;

use bytes::Bytes;

use super::super::format::encode;
use super::PackWriter;
use super::layout::{Blocks, Member, Run};
use crate::backend::history::{Body, Rebuilder, Stored, TINY, delta_if_it_pays};
use crate::error::Result;
use crate::record::VersionInfo;

/// Bounds the work of reading one version, and what one damaged block can take.
const RUN_VERSIONS: usize = 32;
/// A run may grow to this many times its size while it only copies deltas. To end it sooner would
/// add a full copy, and the archive could then need more room than the log that it replaces.
const OVERRUN: usize = 16;

pub(super) struct RunWriter<'a, 'd> {
    pack: &'a mut PackWriter<'d>,
    /// At the last version that was kept or skipped.
    values: Rebuilder,
    /// What the next version that stays can be a delta against.
    base: Base,
    runs: Vec<Run>,
    /// The open run.
    members: Vec<Member>,
    bodies: Vec<u8>,
}

enum Base {
    /// Nothing has been skipped since the last version that stayed.
    Previous,
    Earlier(Option<Bytes>),
}

impl<'a, 'd> RunWriter<'a, 'd> {
    pub(super) fn new(pack: &'a mut PackWriter<'d>) -> Self {
        let (values, runs, members, bodies) = Default::default();
        Self { pack, values, base: Base::Previous, runs, members, bodies }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.members.is_empty()
    }

    /// The last version that stayed, unless even its description is lost.
    pub(super) fn last_info(&self) -> Option<&VersionInfo> {
        self.members.last().map(|member| &member.info)
    }

    pub(super) fn last_value(&mut self) -> Option<Bytes> {
        match &self.base {
            Base::Previous => self.values.value(),
            Base::Earlier(value) => value.clone(),
        }
    }

    /// Leaves `version` out. Later deltas may still rest on it.
    pub(super) fn skip(&mut self, version: Stored) {
        self.base = Base::Earlier(self.last_value());
        self.members.last_mut().map(|last| last.until.get_or_insert(version.info.time));
        self.values.advance(version.body);
    }

    pub(super) fn keep(
        &mut self,
        Stored { info, until, body, lost_through }: Stored,
    ) -> Result<()> {
        let base = mem::replace(&mut self.base, Base::Previous);
        if let Some(last) = lost_through {
            self.close_run()?;
            self.runs.push(Run { first: (&info).into(), last, blocks: None });
            self.values.advance(body);
            return Ok(());
        }
        let is_copied = matches!((&body, &base), (Body::Delta { .. }, Base::Previous));
        let allowance = if is_copied { OVERRUN } else { 1 };
        let full_bytes = self.pack.settings.run_bytes.max(3 * info.size.unwrap_or(0) as usize);
        if self.members.len() / allowance >= RUN_VERSIONS
            || self.bodies.len() / allowance >= full_bytes
        {
            self.close_run()?;
        }
        let base = if self.members.is_empty() { Base::Earlier(None) } else { base };
        let (form, bytes) = self.restate(body, base).into_parts();
        self.bodies.extend_from_slice(&bytes);
        self.members.push(Member { info, until, form, body_len: bytes.len() as u32 });
        Ok(())
    }

    /// Moves on to `body`, and returns it as it is best stored after `base`.
    fn restate(&mut self, body: Body, base: Base) -> Body {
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
        let blocks = Blocks {
            members: self.pack.add_block(&members)?,
            bodies: self.pack.add_block(&self.bodies)?,
        };
        self.runs.push(Run {
            first: (&first.info).into(),
            last: (&last.info).into(),
            blocks: Some(blocks),
        });
        self.members.clear();
        self.bodies.clear();
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<Vec<Run>> {
        self.close_run()?;
        Ok(self.runs)
    }
}
