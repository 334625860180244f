//! How much room a directory takes. Any process can look, without asking the owner.

use std::fs;
use std::path::Path;

use crate::backend::embedded::io_error;
use crate::error::Result;

pub(super) fn of_files_in(directory: &Path) -> Result<u64> {
    let entries = fs::read_dir(directory)
        .map_err(|error| io_error("cannot measure the vault's directory", &error))?;
    // Compaction deletes files meanwhile, and those take no room.
    let sizes = entries.flatten().filter_map(|entry| match entry.metadata().ok()? {
        folder if folder.is_dir() => of_files_in(&entry.path()).ok(),
        file => Some(file.len()),
    });
    Ok(sizes.sum())
}
