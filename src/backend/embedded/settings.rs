//! The sizes that the engine works with.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    /// Memory for the current values of recently used keys.
    pub(crate) cache_bytes: u64,
    /// For the salvage that is still working on the copy.
    pub(crate) opens_incomplete_copy: bool,
    /// Segments grow with the vault, between these two lengths.
    pub(super) min_segment_bytes: u64,
    pub(super) max_segment_bytes: u64,
    /// Packs grow likewise, to half the size of segments.
    pub(super) min_pack_bytes: u64,
    /// The least amount of log between two checkpoints.
    pub(super) checkpoint_bytes: u64,
    /// The least amount of log that is worth compacting while the disk has room.
    pub(super) compaction_bytes: u64,
    /// Memory for sorting the log by key.
    pub(super) sorting_bytes: usize,
    /// The size of a page of a pack's list of keys.
    pub(super) page_bytes: usize,
    /// The size up to which a run of small values grows.
    pub(super) run_bytes: usize,
    /// The part of the reserve that is for small files.
    pub(super) spare_bytes: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cache_bytes: 256 << 20,
            opens_incomplete_copy: false,
            // Each new segment holds saves up for several syncs.
            min_segment_bytes: 4 << 20,
            min_pack_bytes: 256 << 10,
            max_segment_bytes: 64 << 20,
            checkpoint_bytes: 16 << 20,
            compaction_bytes: 128 << 20,
            sorting_bytes: 128 << 20,
            page_bytes: 4 << 10,
            run_bytes: 16 << 10,
            spare_bytes: 128 << 10,
        }
    }
}

impl Settings {
    /// The length at which a segment is closed. Small files keep the reserve a small part of the
    /// vault.
    pub(super) fn segment_bytes(&self, vault_bytes: u64) -> u64 {
        self.share_of(vault_bytes).max(self.min_segment_bytes)
    }

    /// The same for a pack.
    pub(super) fn pack_bytes(&self, vault_bytes: u64) -> u64 {
        (self.share_of(vault_bytes) / 2).max(self.min_pack_bytes)
    }

    fn share_of(&self, vault_bytes: u64) -> u64 {
        self.max_segment_bytes.min(1 << (vault_bytes / 32).max(1).ilog2())
    }

    /// So small that a few commits roll a segment, start a checkpoint, are compacted in several
    /// rounds into several packs, and miss the cache.
    pub(crate) const CRAMPED: Self = Self {
        cache_bytes: 2 << 10,
        opens_incomplete_copy: false,
        min_segment_bytes: 2 << 10,
        min_pack_bytes: 1 << 10,
        max_segment_bytes: 8 << 10,
        checkpoint_bytes: 4 << 10,
        compaction_bytes: 12 << 10,
        sorting_bytes: 2 << 10,
        page_bytes: 256,
        run_bytes: 256,
        spare_bytes: 8 << 10,
    };
}
