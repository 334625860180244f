//! Stands in for sled on a simulated disk, since sled has files and threads of its own.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::super::disk::{DiskFile, Mount, io_error};
use super::Heads;
use super::cold::{ColdHome, ColdIndex};
use crate::backend::Span;
use crate::error::Result;
use crate::record::Address;

/// It outlives crashes, with whatever part of a write had been done.
#[derive(Clone, Default)]
pub(crate) struct SimulatedSled(Arc<Mutex<Heads>>);

#[derive(Clone)]
struct Mounted {
    heads: Arc<Mutex<Heads>>,
    disk: Mount,
}

impl SimulatedSled {
    #[cfg(test)]
    pub(in super::super) fn copy(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().clone())))
    }

    pub(in super::super) fn on(&self, disk: Mount) -> Arc<dyn ColdHome> {
        Arc::new(Mounted { heads: self.0.clone(), disk })
    }
}

impl Mounted {
    fn step(&self) -> Result<()> {
        self.disk.step().map_err(|error| io_error("the index failed", &error))
    }
}

impl ColdHome for Mounted {
    fn open(&self) -> Result<Arc<dyn ColdIndex>> {
        Ok(Arc::new(self.clone()))
    }

    fn open_copy(&self) -> Result<Arc<dyn ColdIndex>> {
        self.open()
    }

    fn create(&self) -> Result<Arc<dyn ColdIndex>> {
        self.delete().map_err(|error| io_error("the index failed", &error))?;
        self.open()
    }

    fn wait_until_closed(&self) -> io::Result<()> {
        Ok(())
    }

    fn fingerprint(&self) -> io::Result<u32> {
        let mut hasher = crc32fast::Hasher::new();
        for (address, head) in self.heads.lock().iter() {
            hasher.update(address.as_str().as_bytes());
            hasher.update(head);
        }
        Ok(hasher.finalize())
    }

    fn delete(&self) -> io::Result<()> {
        self.disk.step()?;
        *self.heads.lock() = Heads::default();
        Ok(())
    }

    fn files(&self) -> io::Result<Vec<(String, Arc<dyn DiskFile>)>> {
        Ok(Vec::new())
    }
}

impl ColdIndex for Mounted {
    fn get(&self, address: &Address) -> Result<Box<[u8]>> {
        Ok(self.heads.lock().get(address).unwrap_or_default().into())
    }

    fn scan(&self, span: &Span) -> Result<Vec<(Address, Box<[u8]>)>> {
        let heads = self.heads.lock();
        Ok(heads.scan(span).map(|(address, head)| (address.clone(), head.into())).collect())
    }

    fn apply(&self, heads: &Heads) -> Result<()> {
        for (index, (address, head)) in heads.iter().enumerate() {
            if index == heads.len() / 2 {
                self.step()?;
            }
            self.heads.lock().set(address, head);
        }
        Ok(())
    }
}
