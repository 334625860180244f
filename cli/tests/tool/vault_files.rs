//! Looks at and harms the files of the sandbox's vault.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::Sandbox;

pub type Files = BTreeMap<PathBuf, Vec<u8>>;

pub const INDEX_FILES: [&str; 3] = ["saves/index", "saves/index.seal", "saves/checkpoint"];

/// The file at `path`, or all below it. Empty if there is none.
pub fn read_all(path: &Path) -> Files {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| read_all(&entry.unwrap().path())).collect(),
        Err(_) => fs::read(path).map(|bytes| (path.to_owned(), bytes)).into_iter().collect(),
    }
}

pub fn write_all(files: &Files) {
    for (path, bytes) in files {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
}

pub fn remove_all(path: &Path) {
    if path.is_dir() {
        fs::remove_dir_all(path).unwrap();
    } else if path.exists() {
        fs::remove_file(path).unwrap();
    }
}

impl Sandbox {
    pub fn remove_index(&self) {
        INDEX_FILES.into_iter().for_each(|name| remove_all(&self.path(name)));
    }

    /// The vault's files with this extension.
    pub fn files(&self, extension: &str) -> Files {
        let mut files = read_all(&self.path("saves"));
        files.retain(|path, _| path.extension().is_some_and(|own| own == extension));
        files
    }

    /// Flips a byte of the first `text` in the files with this extension, and names the file.
    #[track_caller]
    pub fn flip(&self, extension: &str, text: &str) -> String {
        for (path, mut bytes) in self.files(extension) {
            if let Some(at) = bytes.windows(text.len()).position(|part| part == text.as_bytes()) {
                bytes[at] ^= 0xff;
                fs::write(&path, bytes).unwrap();
                return path.file_name().unwrap().to_str().unwrap().to_owned();
            }
        }
        panic!("no .{extension} file holds {text:?}");
    }
}
