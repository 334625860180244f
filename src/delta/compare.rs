//! Finds the splices between two byte strings that are mostly alike.
//!
//! Saves change a few numbers and add or drop an item, so after a difference the two sides nearly
//! always line up again close by. That is tried first. An index of the old bytes is built only
//! when it fails.

use std::mem;

use super::{Splices, SplicesBuilder};

/// Bytes that must agree for the two sides to count as lined up.
const MATCH: usize = 16;
/// A match this long is more than the field names of an item.
const LONG_MATCH: usize = 96;
/// How far a changed number or word is looked past.
const NEAR: usize = 24;
/// How far an added or dropped item is looked past.
const WINDOW: usize = 384;

/// Splices up to this size say nothing of how the rest will go.
const GOOD_START: usize = 128;

/// The splices from `old` to `new`, or `None` if they would take more than `budget` bytes. It also
/// gives up if a bad start is followed by little that they share.
pub(crate) fn compare(old: &[u8], new: &[u8], budget: usize) -> Option<Splices> {
    warm_up(old, new);
    let mut out = SplicesBuilder::new();
    let mut blocks = None;
    let (mut old_at, mut new_at) = (0, 0);
    // Literal bytes since the last long match. Records repeat their field names, so a run of
    // short matches may be lining up two different items.
    let (mut astray, mut is_sampled) = (0, false);
    loop {
        let same = common_prefix(&old[old_at..], &new[new_at..]);
        out.seek(old_at);
        out.keep(same);
        (old_at, new_at) = (old_at + same, new_at + same);
        if new_at == new.len() {
            return Some(out.finish()).filter(|splices| splices.encoded.len() <= budget);
        }
        if same >= LONG_MATCH {
            astray = 0;
        }
        let (old_rest, new_rest) = (&old[old_at..], &new[new_at..]);
        let room = budget.checked_sub(out.encoded.len())?;

        // Field names alone line two unrelated records up again and again, until the budget is spent.
        let is_going_badly = out.encoded.len() > (new_at / 3).max(budget / 8).max(GOOD_START);
        if is_going_badly
            && !mem::replace(&mut is_sampled, true)
            && !blocks.get_or_insert_with(|| Blocks::of(old)).share_much(old, new_rest)
        {
            return None;
        }

        let near = || line_up_near(old_rest, new_rest);
        let shifted = || line_up_shifted(old_rest, new_rest);
        let close_by = match astray {
            0..48 => near().or_else(shifted),
            48..160 => shifted().or_else(near),
            _ => None,
        };
        let found = close_by.map(|(dropped, added)| (old_at + dropped, added)).or_else(|| {
            astray = 0;
            new_rest.first_chunk::<BLOCK>()?;
            blocks.get_or_insert_with(|| Blocks::of(old)).find(old, new_rest, room)
        });
        let (resume, added) = found.unwrap_or((old.len(), new_rest.len()));
        if added > room {
            return None;
        }
        out.insert(&new_rest[..added]);
        astray += added + 1;
        (old_at, new_at) = (resume, new_at + added);
    }
}

/// Reads one byte of each cache line at the start of both sides. These loads overlap, where the
/// comparison would wait for memory again after every difference. Further in, the processor's own
/// prefetching has caught on.
fn warm_up(old: &[u8], new: &[u8]) {
    let lines = old.iter().step_by(64).zip(new.iter().step_by(64)).take(128);
    std::hint::black_box(lines.fold(0, |bits, (old, new)| bits | old | new));
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    fn whole_chunks<const N: usize>(a: &[u8], b: &[u8]) -> usize {
        // Without an early exit inside a chunk, this compiles to vector instructions.
        let alike = |(a, b): &(&[u8; N], &[u8; N])| {
            a.iter().zip(*b).fold(0, |bits, (a, b)| bits | (a ^ b)) == 0
        };
        a.as_chunks().0.iter().zip(b.as_chunks().0).take_while(alike).count() * N
    }
    let mut same = whole_chunks::<128>(a, b);
    same += whole_chunks::<16>(&a[same..], &b[same..]);
    same + whole_chunks::<1>(&a[same..], &b[same..])
}

/// Bytes to drop from `old` and to take from `new` after a number or word changed.
fn line_up_near(old: &[u8], new: &[u8]) -> Option<(usize, usize)> {
    let ahead = |bytes: &[u8], at: usize| bytes.get(at..)?.first_chunk::<MATCH>().copied();
    for added in 0..NEAR {
        let wanted = ahead(new, added)?;
        // An integer that outgrows its encoding changes size by up to four bytes.
        for shift in [0, -1, 1, -2, 2, -4, 4] {
            if let Some(dropped) = added.checked_add_signed(shift)
                && ahead(old, dropped) == Some(wanted)
            {
                return Some((dropped, added));
            }
        }
    }
    None
}

/// The same after something was added or dropped: looks for what follows on one side a little
/// further on in the other.
fn line_up_shifted(old: &[u8], new: &[u8]) -> Option<(usize, usize)> {
    // Longer than a run of field names.
    const PROBE: usize = 48;
    let search = |haystack: &[u8], needle: &[u8]| {
        let (start, probe) = (needle.first_chunk::<8>()?, needle.get(..PROBE)?);
        let mut places = haystack.windows(PROBE).take(WINDOW);
        places.position(|there| there.starts_with(start) && there == probe)
    };
    let dropped = search(old, new).map(|dropped| (dropped, 0));
    dropped.or_else(|| search(new, old).map(|added| (0, added)))
}

const BLOCK: usize = 32;

/// Where each aligned block of the old bytes starts, by hash.
struct Blocks {
    starts: Vec<u32>,
}

impl Blocks {
    fn of(old: &[u8]) -> Self {
        let mut blocks = Self { starts: vec![0; (old.len() / BLOCK * 2).next_power_of_two()] };
        for (index, block) in old.as_chunks().0.iter().enumerate() {
            let slot = blocks.slot(block);
            blocks.starts[slot] = (index * BLOCK) as u32;
        }
        blocks
    }

    fn slot(&self, block: &[u8; BLOCK]) -> usize {
        let mix = |hash: u64, word: &[u8; 8]| {
            (hash.rotate_left(23) ^ u64::from_le_bytes(*word)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        (block.as_chunks().0.iter().fold(0, mix) >> 32) as usize & (self.starts.len() - 1)
    }

    /// Whether at least a quarter of some places, spread over `new`, are also in `old`. One that is
    /// too short to sample counts as such.
    fn share_much(&self, old: &[u8], new: &[u8]) -> bool {
        const SAMPLES: usize = 12;
        let is_shared = |part: &&[u8]| self.find(old, part, BLOCK).is_some();
        let spacing = new.len() / SAMPLES;
        spacing < 2 * BLOCK || new.chunks_exact(spacing).filter(is_shared).count() >= SAMPLES / 4
    }

    /// The first place within `limit` bytes of `new` that is also in `old`: its offset in each.
    fn find(&self, old: &[u8], new: &[u8], limit: usize) -> Option<(usize, usize)> {
        let mut at = 0;
        while at <= limit {
            let block = new.get(at..)?.first_chunk()?;
            let start = self.starts[self.slot(block)] as usize;
            if old[start..].starts_with(block) {
                let before = old[..start]
                    .iter()
                    .rev()
                    .zip(new[..at].iter().rev())
                    .take_while(|(a, b)| a == b)
                    .count();
                return Some((start - before, at - before));
            }
            // Speeds up through bytes with nothing in common. An odd step meets every alignment.
            at += (at / 256) | 1;
        }
        None
    }
}
