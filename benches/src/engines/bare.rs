//! A write and an fdatasync for each save, on the caller's thread: the pace of the disk, and no store.

use std::cell::RefCell;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;

use anyhow::Result;
use bytes::Bytes;

use super::{Engine, Shape, Version};

/// More than `save-single` writes.
const ROOM: usize = 64 << 20;

pub struct Bare(RefCell<File>);

impl Engine for Bare {
    const NAME: &str = "write-and-fdatasync";
    const IS_PEER: bool = false;
    const CAN_READ: bool = false;
    type Input = Bytes;
    type Ticket = Result<()>;

    /// It writes over zeros, which spares each sync the file's length.
    fn open(folder: &Path, _shape: Shape) -> Result<Self> {
        let mut file = File::create(folder.join("saves"))?;
        (0..ROOM >> 12).try_for_each(|_| file.write_all(&[0; 1 << 12]))?;
        file.sync_all()?;
        file.rewind()?;
        Ok(Self(file.into()))
    }

    fn input(encoded: Bytes) -> Result<Bytes> {
        Ok(encoded)
    }

    fn save(&self, _key: &str, input: Bytes) -> Result<()> {
        let mut file = self.0.borrow_mut();
        file.write_all(&input)?;
        Ok(file.sync_data()?)
    }

    fn read(&self, _key: &str, _version: Version) -> Result<Option<Bytes>> {
        Ok(None)
    }

    fn close(self) -> Result<()> {
        Ok(())
    }
}
