//! One simulated file: what a reader sees, what the platter holds, and what lies between.

use std::ops::Range;

use fastrand::Rng;

/// Far smaller than a real page, so that even small writes tear.
const PAGE: usize = 128;

#[derive(Clone, Default)]
pub(super) struct Contents {
    pub(super) cached: Vec<u8>,
    durable: Vec<u8>,
    /// Written since the last sync.
    dirty: Vec<Range<usize>>,
}

impl Contents {
    pub(super) fn settled(bytes: Vec<u8>) -> Self {
        Self { cached: bytes.clone(), durable: bytes, dirty: Vec::new() }
    }

    pub(super) fn write(&mut self, offset: usize, bytes: &[u8]) {
        let range = offset..offset + bytes.len();
        self.cached.resize(self.cached.len().max(range.end), 0);
        self.cached[range.clone()].copy_from_slice(bytes);
        self.dirty.push(range);
    }

    pub(super) fn sync(&mut self) {
        self.write_back(self.cached.len(), |durable, cached| durable.copy_from_slice(cached));
    }

    /// As on Linux: the pages count as clean whether or not they were written, so that the next
    /// sync succeeds and reads go on showing them.
    pub(super) fn fail_sync(&mut self, rng: &mut Rng) {
        self.write_back(self.cached.len(), |durable, cached| by_chance(durable, cached, rng));
    }

    pub(super) fn lose_power(&mut self, rng: &mut Rng) {
        let (old, new) = (self.durable.len(), self.cached.len());
        let len = [old, new, new, rng.usize(old.min(new)..=old.max(new))][rng.usize(..4)];
        // A cut in which everything happens to land is otherwise very rare.
        let all_lands = rng.u8(..4) == 0;
        self.write_back(len, |durable, cached| match all_lands {
            true => durable.copy_from_slice(cached),
            false => by_chance(durable, cached, rng),
        });
        self.cached.clone_from(&self.durable);
    }

    /// Drops the cache if it is all clean, which shows what a failed sync has lost.
    pub(super) fn evict(&mut self) {
        if self.dirty.is_empty() && self.cached.len() == self.durable.len() {
            self.cached.clone_from(&self.durable);
        }
    }

    /// Gives `land` the written part of each dirty page. The rest of a page is never harmed.
    fn write_back(&mut self, len: usize, mut land: impl FnMut(&mut [u8], &[u8])) {
        self.durable.resize(len, 0);
        for Range { mut start, end } in self.dirty.drain(..) {
            let end = end.min(len).min(self.cached.len());
            while start < end {
                let page = start..end.min((start / PAGE + 1) * PAGE);
                start = page.end;
                land(&mut self.durable[page.clone()], &self.cached[page]);
            }
        }
    }
}

/// Keeps, drops or garbles a page.
fn by_chance(durable: &mut [u8], cached: &[u8], rng: &mut Rng) {
    match rng.u8(..4) {
        0 => {}
        1 => rng.fill(durable),
        _ => durable.copy_from_slice(cached),
    }
}
