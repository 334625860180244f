//! Harms the files of a vault that is closed.

use std::fs;
use std::path::Path;

use playervault::{Findings, admin};
use tempfile::TempDir;

/// The two checksummed parts of a log record.
#[derive(Clone, Copy, Debug)]
pub enum Part {
    /// Damage here hides whose record it was.
    Key,
    Value,
}

/// Flips a byte in the `nth` log record, from 0, of the vault's own entries of this `kind`.
pub fn flip_entry(vault: &Path, kind: &str, nth: usize, part: Part) {
    let mut paths = fs::read_dir(vault).unwrap().map(|entry| entry.unwrap().path());
    let log = paths.find(|path| path.extension().is_some_and(|own| own == "pvlog")).unwrap();
    let (mut bytes, prefix) = (fs::read(&log).unwrap(), format!("\u{1}{kind}\0"));
    let address =
        (0..bytes.len()).filter(|at| bytes[*at..].starts_with(prefix.as_bytes())).nth(nth);
    // A record is two lengths, their check, the meta part, its checksum and the value. The meta part starts
    // with the length of the address.
    let meta = address.unwrap() - 1;
    let meta_len = u32::from_le_bytes(bytes[meta - 10..meta - 6].try_into().unwrap()) as usize;
    bytes[match part {
        Part::Key => meta + 1,
        Part::Value => meta + meta_len + 4,
    }] ^= 0xff;
    fs::write(log, bytes).unwrap();
}

/// A small vault has no checkpoint.
pub fn remove_index(vault: &Path) {
    fs::remove_dir_all(vault.join("index")).unwrap();
    fs::remove_file(vault.join("index.seal")).unwrap();
}

/// The new vault, from one that must be damaged.
#[track_caller]
pub fn salvage(vault: &Path) -> (TempDir, Findings) {
    let new = TempDir::new().unwrap();
    let findings = admin::salvage(vault, &new).unwrap();
    assert!(!findings.is_sound());
    assert!(admin::verify(&new).unwrap().is_sound());
    (new, findings)
}
