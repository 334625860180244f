//! The simulated disk behind the disk traits.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::super::{Disk, DiskFile};
use super::{Inode, Relink, State};

#[derive(Clone)]
pub(in super::super::super) struct Mount {
    state: Arc<Mutex<State>>,
    boot: u64,
}

struct OpenFile {
    mount: Mount,
    inode: Inode,
}

impl Mount {
    pub(super) fn new(state: Arc<Mutex<State>>) -> Self {
        let boot = state.lock().boot;
        Self { state, boot }
    }

    /// Counts a change to the disk that is kept elsewhere.
    pub(in super::super::super) fn step(&self) -> io::Result<()> {
        self.change(|_| Ok(()))
    }

    fn look<T>(&self, look: impl FnOnce(&State) -> io::Result<T>) -> io::Result<T> {
        let state = self.state.lock();
        state.check_alive(self.boot)?;
        look(&state)
    }

    /// A step that happens wholly or not at all.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> io::Result<T>) -> io::Result<T> {
        let mut state = self.state.lock();
        state.step(self.boot)??;
        change(&mut state)
    }

    fn handle(&self, inode: Inode) -> Arc<dyn DiskFile> {
        Arc::new(OpenFile { mount: self.clone(), inode })
    }
}

fn find(state: &State, name: &str) -> io::Result<Inode> {
    Ok(state.names.get(name).ok_or(io::ErrorKind::NotFound)?.clone())
}

impl Disk for Mount {
    fn list(&self) -> io::Result<Vec<String>> {
        self.look(|state| Ok(state.names.keys().cloned().collect()))
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        self.look(|state| Ok(self.handle(find(state, name)?)))
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        self.change(|state| {
            let inode = Inode::default();
            state.relink(Relink { from: None, to: Some((name.to_owned(), inode.clone())) });
            Ok(self.handle(inode))
        })
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change(|state| {
            let to = Some((to.to_owned(), find(state, from)?));
            state.relink(Relink { from: Some(from.to_owned()), to });
            Ok(())
        })
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.change(|state| {
            find(state, name)?;
            state.relink(Relink { from: Some(name.to_owned()), to: None });
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        self.change(|state| {
            state.unsynced_links.clear();
            state.durable_names.clone_from(&state.names);
            Ok(())
        })
    }

    fn available(&self) -> io::Result<u64> {
        self.look(|state| Ok(state.available()))
    }
}

impl OpenFile {
    /// The length to which this file could grow.
    fn room(&self, state: &State) -> u64 {
        state.available().saturating_add(self.inode.lock().cached.len() as u64)
    }
}

impl DiskFile for OpenFile {
    fn len(&self) -> io::Result<u64> {
        self.mount.look(|_| Ok(self.inode.lock().cached.len() as u64))
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.mount.look(|_| {
            let file = self.inode.lock();
            let bytes =
                file.cached.get(offset as usize..).and_then(|rest| rest.get(..buffer.len()));
            buffer.copy_from_slice(bytes.ok_or(io::ErrorKind::UnexpectedEof)?);
            Ok(())
        })
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut state = self.mount.state.lock();
        let fault = state.step(self.mount.boot)?;
        let meant = if fault.is_ok() { bytes.len() } else { state.rng.usize(..=bytes.len()) };
        let len = self.room(&state).saturating_sub(offset).min(meant as u64) as usize;
        if len > 0 {
            self.inode.lock().write(offset as usize, &bytes[..len]);
        }
        fault.and(if len < meant { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) })
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.mount.change(|_| {
            self.inode.lock().cached.truncate(len as usize);
            Ok(())
        })
    }

    fn allocate(&self, len: u64) -> io::Result<()> {
        self.mount.change(|state| {
            if len > self.room(state) {
                return Err(io::ErrorKind::StorageFull.into());
            }
            let cached = &mut self.inode.lock().cached;
            cached.resize(cached.len().max(len as usize), 0);
            Ok(())
        })
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.mount.state.lock();
        let fault = state.step(self.mount.boot)?;
        match fault {
            Ok(()) => self.inode.lock().sync(),
            Err(_) => self.inode.lock().fail_sync(&mut state.rng),
        }
        fault
    }
}
