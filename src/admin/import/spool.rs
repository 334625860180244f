//! A list in a temporary file.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek, Write};
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, ErrorKind, Result};

/// Push everything first, then read it as often as needed. The file has no name, so not even a
/// crash leaves players' data behind.
#[derive(Debug)]
pub(super) struct Spool<T> {
    file: BufWriter<File>,
    len: u64,
    items: PhantomData<T>,
}

impl<T: Serialize + DeserializeOwned> Spool<T> {
    pub(super) fn new() -> Result<Self> {
        let file = BufWriter::new(tempfile::tempfile().map_err(failed)?);
        Ok(Self { file, len: 0, items: PhantomData })
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    pub(super) fn push(&mut self, item: &T) -> Result<()> {
        self.len += 1;
        self.file.write_all(&rmp_serde::to_vec(item).map_err(failed)?).map_err(failed)
    }

    pub(super) fn read(&mut self) -> Result<impl Iterator<Item = Result<T>>> {
        self.file.rewind().map_err(failed)?;
        let mut input = rmp_serde::Deserializer::new(BufReader::new(self.file.get_ref()));
        Ok((0..self.len).map(move |_| T::deserialize(&mut input).map_err(failed)))
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    let folder = tempfile::env::temp_dir();
    Error::new(
        ErrorKind::Unavailable,
        format_args!("cannot use a temporary file in {}: {error}", folder.display()),
    )
}
