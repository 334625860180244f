//! Where runs keep their data, and how much room it takes.

use std::fs::{self, Metadata};
use std::path::Path;

use anyhow::Result;

/// Inside the target folder, because the system's temporary one may be in memory, where syncs are free.
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// Calls `run` with a new folder, and removes it afterwards.
pub fn in_scratch_folder<T>(run: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
    fs::create_dir_all(SCRATCH)?;
    let folder = tempfile::tempdir_in(SCRATCH)?;
    let result = run(folder.path())?;
    folder.close()?;
    // Otherwise the next engine's first sync would pay for freeing this one's files.
    #[cfg(unix)]
    fs::File::open(SCRATCH)?.sync_all()?;
    Ok(result)
}

/// The room that the files under `folder` take.
pub fn bytes_on_disk(folder: &Path) -> Result<u64> {
    let mut total = 0;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let metadata = entry.metadata()?;
        total += if metadata.is_dir() {
            bytes_on_disk(&entry.path())?
        } else {
            allocated_bytes(&metadata)
        };
    }
    Ok(total)
}

/// Blocks rather than length, so that nobody is charged for the holes in a sparse file.
#[cfg(unix)]
fn allocated_bytes(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::blocks(metadata) * 512
}

#[cfg(not(unix))]
fn allocated_bytes(metadata: &Metadata) -> u64 {
    metadata.len()
}
