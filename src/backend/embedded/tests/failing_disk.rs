use std::io;
use std::sync::{Arc, mpsc};

use futures_util::FutureExt;
use parking_lot::Mutex;

use super::super::directory::Directory;
use super::super::disk::{Disk, DiskFile, Fill};
use super::{Embedded, IfMissing, Settings, Site};
use crate::backend::Verdict;
use crate::backend::conformance::driver::{Driver, set, value, write};
use crate::error::ErrorKind;
use crate::record::{At, LockChange};
use crate::value::Document;

#[derive(Default)]
struct Trouble {
    failing_sync: bool,
    failing_create: bool,
    full: bool,
    /// The next sync announces itself on the first, and waits on the second.
    held_sync: Option<(mpsc::Sender<()>, mpsc::Receiver<()>)>,
    syncs: usize,
}

struct Troubled<T: ?Sized>(Arc<T>, Arc<Mutex<Trouble>>);

impl Disk for Troubled<dyn Disk> {
    fn list(&self) -> io::Result<Vec<String>> {
        self.0.list()
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(Arc::new(Troubled(self.0.open(name)?, self.1.clone())))
    }

    fn write_whole(&self, name: &str, fill: Fill<'_>) -> io::Result<()> {
        if self.1.lock().failing_create {
            return Err(io::Error::other("bad sector"));
        }
        self.0.write_whole(name, fill)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.0.remove(name)
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync()
    }
}

impl DiskFile for Troubled<dyn DiskFile> {
    fn len(&self) -> io::Result<u64> {
        self.0.len()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.0.read_at(offset, buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.1.lock().full && offset + bytes.len() as u64 > self.len()? {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.0.write_at(offset, bytes)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.0.truncate(len)
    }

    fn sync(&self) -> io::Result<()> {
        let held = self.1.lock().held_sync.take();
        if let Some((entered, go_on)) = held {
            entered.send(()).unwrap();
            let _ = go_on.recv();
        }
        let mut trouble = self.1.lock();
        trouble.syncs += 1;
        if trouble.failing_sync { Err(io::Error::other("bad sector")) } else { self.0.sync() }
    }
}

fn open_troubled() -> (Site, Arc<Mutex<Trouble>>, Driver) {
    let (site, trouble) = (Site::new(Settings::default()), Arc::<Mutex<Trouble>>::default());
    let directory = Directory::claim(site.directory.path(), IfMissing::Create).unwrap();
    let disk = Arc::new(Troubled(directory.disk(), trouble.clone()));
    let backend = Embedded::open_on(disk, directory, site.settings, site.host()).unwrap();
    let driver = Driver::new(Arc::new(backend), site.clock.clone());
    (site, trouble, driver)
}

#[test]
fn nothing_shows_before_its_sync_and_waiting_commits_share_the_next() {
    let (_site, trouble, vault) = open_troubled();
    let ((entered, has_entered), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel());
    trouble.lock().held_sync = Some((entered, may_go_on));

    let commits: Vec<_> = (0..30).map(|n| vault.prepare(n, [set(&format!("k{n}"), 1)])).collect();
    let mut replies: Vec<_> = commits.iter().map(|commit| vault.backend.commit(commit)).collect();
    assert!((&mut replies[0]).now_or_never().is_none());
    has_entered.recv().unwrap();
    assert!(replies.iter_mut().all(|reply| reply.now_or_never().is_none()));
    assert_eq!(vault.get("k0", At::Latest), None);

    drop(go_on);
    assert!(
        replies
            .into_iter()
            .all(|reply| matches!(pollster::block_on(reply), Ok(Verdict::Applied(_))))
    );
    assert_eq!(trouble.lock().syncs, 2);
}

#[test]
fn after_a_failed_sync_the_file_is_left_alone_and_the_resend_applies_once() {
    let (site, trouble, vault) = open_troubled();
    vault.commit([set("a", 1)]);
    *trouble.lock() = Trouble { failing_sync: true, failing_create: true, ..Trouble::default() };
    let commit = vault.prepare(0, [set("a", 2)]);
    assert_eq!(vault.send(&commit).unwrap_err().kind(), ErrorKind::OutcomeUnknown);
    assert_eq!(vault.get("a", At::Latest), Some(value(1)));
    let abandoned = std::fs::read(site.file("00000001.pvlog")).unwrap();
    let killed_in_doubt = site.as_if_killed();

    *trouble.lock() = Trouble::default();
    for vault in [vault, killed_in_doubt.open()] {
        assert!(
            matches!(vault.send(&commit), Ok(Verdict::Applied(applied)) if applied.versions[..] == [2])
        );
    }
    assert_eq!(site.as_if_killed().open().state("a").latest.unwrap().info.number, 2);
    assert_eq!(std::fs::read(site.file("00000001.pvlog")).unwrap(), abandoned);
}

#[test]
fn a_failed_sync_that_can_be_made_void_never_comes_back() {
    let (site, trouble, vault) = open_troubled();
    trouble.lock().failing_sync = true;
    assert_eq!(vault.try_commit([set("a", 1)]).unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(site.as_if_killed().open().get("a", At::Latest), None);
}

#[test]
fn a_full_disk_is_a_clean_failure_that_passes() {
    let (site, trouble, vault) = open_troubled();
    vault.commit([set("a", 1)]);
    trouble.lock().full = true;
    let mut rng = fastrand::Rng::with_seed(1);
    let large = Document::encode(&(0..20_000).map(|_| rng.u64(..)).collect::<Vec<_>>()).unwrap();
    let save = write("a", LockChange::Keep, Some(crate::backend::Content::Full(large.clone())));
    assert_eq!(vault.try_commit([save.clone()]).unwrap_err().kind(), ErrorKind::DiskFull);
    assert_eq!(site.as_if_killed().open().get("a", At::Latest), Some(value(1)));

    trouble.lock().full = false;
    vault.commit([save]);
    assert_eq!(site.as_if_killed().open().get("a", At::Version(2)), Some(large));
}
