//! Keeps the most used files of a series open.

use std::sync::Arc;

use quick_cache::sync::Cache;

use super::{Disk, DiskFile, Series, read_error};
use crate::error::Result;

pub(in super::super) struct OpenFiles {
    disk: Arc<dyn Disk>,
    pub(in super::super) series: Series,
    open: Cache<u32, Arc<dyn DiskFile>>,
}

impl OpenFiles {
    pub(in super::super) fn new(disk: Arc<dyn Disk>, series: Series, at_most: usize) -> Self {
        Self { disk, series, open: Cache::new(at_most) }
    }

    pub(in super::super) fn get(&self, number: u32) -> Result<Arc<dyn DiskFile>> {
        self.open.get_or_insert_with(&number, || {
            let name = self.series.name(number);
            self.disk.open(&name).map_err(|error| read_error(&name, &error))
        })
    }

    /// Deletes the files among `names` that are not needed. Any that is left only takes space.
    pub(in super::super) fn sweep(&self, names: &[String], is_needed: impl Fn(u32) -> bool) {
        for name in names {
            let Some(number) = self.series.number(name).filter(|number| !is_needed(*number)) else {
                continue;
            };
            // Its space is freed only once it is closed.
            self.open.remove(&number);
            if let Err(error) = self.disk.remove(name) {
                tracing::warn!(%error, name, "a file that is no longer needed was not removed");
            }
        }
    }
}
