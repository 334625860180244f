//! Sizes files to the vault, and holds back disk space for the work that makes room.
//!
//! Compaction writes before it deletes, and recovery may start a segment. Neither could run on a
//! full disk, so a file holds their space, and the log grows only while that file is whole.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::super::Settings;
use super::{Disk, io_error, is_full};
use crate::error::{ErrorKind, Result};

pub(in super::super) const RESERVE_FILE: &str = "reserve";

/// The size of some files in all, and of the largest of them.
#[derive(Clone, Copy, Default)]
pub(in super::super) struct Sizes {
    pub(in super::super) total: u64,
    largest: u64,
}

impl Sizes {
    pub(in super::super) fn with(self, file: u64) -> Self {
        Self { total: self.total.saturating_add(file), largest: self.largest.max(file) }
    }
}

pub(in super::super) struct Space {
    disk: Arc<dyn Disk>,
    settings: Settings,
    packs: Mutex<Sizes>,
    reserve: Mutex<Reserve>,
}

#[derive(Default)]
struct Reserve {
    wanted: u64,
    held: u64,
    loans: usize,
}

/// The reserve is free for use until this is dropped.
pub(in super::super) struct Loan<'a>(&'a Space);

impl Space {
    pub(in super::super) fn new(disk: Arc<dyn Disk>, settings: Settings) -> Self {
        Self { disk, settings, packs: Mutex::default(), reserve: Mutex::default() }
    }

    pub(in super::super) fn note_packs(&self, packs: Sizes) {
        *self.packs.lock() = packs;
    }

    pub(in super::super) fn vault_bytes(&self, log: Sizes) -> u64 {
        log.total.saturating_add(self.packs.lock().total)
    }

    /// The length at which a segment is closed.
    pub(in super::super) fn segment_bytes(&self, log: Sizes) -> u64 {
        self.settings.segment_bytes(self.vault_bytes(log))
    }

    fn largest_pack(&self, log: Sizes) -> u64 {
        let vault = self.vault_bytes(log);
        self.settings.pack_bytes(vault).max(self.packs.lock().largest).min(vault)
    }

    /// The least with which the archive can be rewritten: a new pack may straddle two old ones.
    pub(in super::super) fn room_for_a_rewrite(&self, log: Sizes) -> u64 {
        self.largest_pack(log).saturating_mul(2).min(self.vault_bytes(log))
            + self.settings.spare_bytes / 2
    }

    /// Free bytes outside the reserve. If the file system cannot say, it counts as roomy.
    pub(in super::super) fn available(&self) -> u64 {
        self.disk.available().unwrap_or(u64::MAX)
    }

    /// Sizes the reserve for a log of these segments. The log may not grow if this fails.
    pub(in super::super) fn keep_reserve(&self, log: Sizes) -> Result<()> {
        // Compaction holds one segment's versions twice, which may also grow a little.
        let one_pass = log.largest.saturating_add(self.largest_pack(log).saturating_mul(3));
        let needed = one_pass.min(self.vault_bytes(log).saturating_mul(2));
        let mut reserve = self.reserve.lock();
        reserve.wanted = needed + self.settings.spare_bytes;
        let outcome = match reserve.loans {
            0 => self.resize(&mut reserve),
            _ if self.available() >= 2 * reserve.wanted => Ok(()),
            _ => Err(io::ErrorKind::StorageFull.into()),
        };
        match outcome {
            Err(error) if is_full(&error) => Err(io_error("the disk is full", &error)),
            // Some file systems cannot set space aside, and saving matters more.
            _ => Ok(()),
        }
    }

    fn resize(&self, reserve: &mut Reserve) -> io::Result<()> {
        if (reserve.wanted..2 * reserve.wanted).contains(&reserve.held) {
            return Ok(());
        }
        let file = self.disk.open(RESERVE_FILE).or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => self.disk.create(RESERVE_FILE),
            _ => Err(error),
        })?;
        if file.len()? > reserve.wanted {
            file.truncate(reserve.wanted)?;
        }
        file.allocate(reserve.wanted).inspect_err(|_| {
            // A part is better than none, which another program would take.
            let _ = file.len().and_then(|len| {
                file.allocate(len.saturating_add(self.available()).min(reserve.wanted))
            });
        })?;
        reserve.held = reserve.wanted;
        Ok(())
    }

    pub(in super::super) fn lend(&self) -> Loan<'_> {
        let mut reserve = self.reserve.lock();
        (reserve.held, reserve.loans) = (0, reserve.loans + 1);
        // If this fails, the borrower finds the disk full.
        let _ = self.disk.open(RESERVE_FILE).and_then(|file| file.truncate(0));
        Loan(self)
    }

    pub(in super::super) fn is_lent(&self) -> bool {
        self.reserve.lock().loans > 0
    }

    /// Makes `attempt`, and if the disk is full, makes it again with the reserve.
    pub(in super::super) fn even_if_full<T>(
        &self,
        mut attempt: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        match attempt() {
            Err(error) if error.kind() == ErrorKind::DiskFull => {
                let _loan = self.lend();
                attempt()
            }
            outcome => outcome,
        }
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut reserve = self.0.reserve.lock();
        reserve.loans -= 1;
        if reserve.loans == 0 && reserve.wanted > 0 {
            // The log tries again before it grows.
            let _ = self.0.resize(&mut reserve);
        }
    }
}
