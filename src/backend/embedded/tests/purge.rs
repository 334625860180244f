//! What a purge leaves in the files.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use futures_util::FutureExt;
use memchr::memmem;
use pollster::block_on;

use super::rig::Rig;
use super::{CRAMPED, Site};
use crate::backend::conformance::driver::{Driver, set, value, write};
use crate::backend::conformance::purge::{lock, trade, user_12};
use crate::backend::embedded::{Crash, Settings};
use crate::backend::{Backend, Content, Lifetime, Mutation, Write};
use crate::error::ErrorKind;
use crate::record::{At, LockChange, Reserved};
use crate::value::Document;

/// No four bytes of these come twice, so LZ4 leaves at least one copy of each as it is.
const SECRET: &str = "qZ7#vX2!pL9@";
const SLOT: &str = "jW4$kM8%";

/// Gives user 12 versions, links, and entries that are superseded or deleted, half in the archive.
pub(super) fn fill(put: &dyn Fn(Vec<Write>), compact: &dyn Fn()) {
    let slot = format!("User_12/{SLOT}");
    let entry = |address, value: &'static str| {
        let put = Mutation::PutEntry { value: value.into(), lifetime: Lifetime::Forever };
        Write::entry(address, None, put)
    };
    let (receipt, invite) = (Reserved::Receipts.address("r"), Reserved::Temporary.address(&slot));
    for n in 1..=2 {
        let secret = Content::Full(Document::encode(&(SECRET, n)).unwrap());
        put(vec![write("User_12", LockChange::Keep, Some(secret.clone())), set("User_123", n)]);
        put(vec![trade(&slot, secret, &["A"]), trade("A", Content::Full(value(n)), &[&slot])]);
        put(vec![trade("Z", Content::Full(value(n)), &["User_12", &slot])]);
        put(vec![entry(receipt.clone(), SECRET), entry(invite.clone(), SECRET)]);
        (0..5).for_each(|other| put(vec![set(&format!("User_{other}"), n)]));
        if n == 1 {
            compact();
        }
    }
    put(vec![entry(receipt, "nobody's"), Write::entry(invite, None, Mutation::DeleteEntry)]);
}

/// The files with one of user 12's values or keys, found without the engine's help.
pub(super) fn holders(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<String> {
    let holds =
        |bytes: &[u8]| [SECRET, SLOT].iter().any(|it| memmem::find(bytes, it.as_bytes()).is_some());
    files.into_iter().filter(|(_, bytes)| holds(bytes)).map(|(name, _)| name).collect()
}

fn files_under(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let read = |path: &Path| match path.is_dir() {
        true => files_under(path),
        false => vec![(path.display().to_string(), fs::read(path).unwrap())],
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

#[test]
fn every_kind_of_file_holds_the_keys_before_a_purge_and_none_after_it() {
    let (site, vault) = Site::new(CRAMPED).opened();
    let compact = || _ = block_on(vault.backend.compact()).unwrap();
    fill(&|writes| drop(vault.commit(writes)), &compact);
    drop(vault);
    let vault = site.open();
    let places = || {
        let found = block_on(vault.backend.find_remnants(&user_12())).unwrap();
        BTreeSet::from_iter(found.iter().map(|it| it.place.rsplit('.').next().unwrap().to_owned()))
    };
    fs::copy(site.file("checkpoint"), site.file(".unfinished-old")).unwrap();
    let kinds = ["checkpoint", "index/db", "pvkeys", "pvlog", "pvpack", "unfinished-old"];
    assert!(kinds.iter().all(|kind| places().contains(*kind)), "{:?}", places());
    assert!(holders(files_under(site.directory.path())).len() >= kinds.len());

    block_on(vault.backend.purge(&user_12())).unwrap();
    assert_eq!(places(), [].into());
    assert_eq!(holders(files_under(site.directory.path())), [""; 0]);
    assert!(site.file("checkpoint").exists() && site.file("index/db").exists());
    drop(vault);
    assert_eq!(holders(files_under(site.directory.path())), [""; 0]);
    assert_eq!(site.open().get("User_123", At::Latest), Some(value(2)));
}

#[test]
fn a_key_that_starts_a_pack_leaves_the_manifest() {
    let rig = Rig::new(1);
    let vault = rig.open();
    (0..30).for_each(|n| drop(vault.put([set(&format!("User_12/{SLOT}{n}"), n)]).unwrap()));
    vault.compact().unwrap();
    assert!(vault.remnants(&user_12()).iter().any(|it| it.place.ends_with(".pvlist")));
    vault.purge_while(&user_12(), || {}).unwrap();
    assert_eq!(holders(rig.disk().files()), [""; 0]);
}

#[test]
fn a_write_that_the_log_has_made_void_is_found_and_purged() {
    let mut found = 0;
    for seed in 0..40 {
        let rig = Rig::new(seed);
        let vault = rig.open();
        vault.put([set("a", 1)]).unwrap();
        rig.disk().fail_one_in(Some(2));
        let is_void = vault.put([set(&format!("User_12/{SLOT}"), 1)]).is_err();
        rig.disk().fail_one_in(None);
        if is_void && !holders(rig.disk().files()).is_empty() {
            found += vault.remnants(&user_12()).len();
            vault.purge_while(&user_12(), || {}).unwrap();
            assert_eq!(holders(rig.disk().files()), [""; 0], "seed {seed}");
        }
    }
    assert!(found > 0);
}

#[test]
fn a_purge_works_on_a_full_disk() {
    let rig = Rig::new(1);
    let vault = rig.open();
    fill(&|writes| drop(vault.put(writes).unwrap()), &|| _ = vault.compact().unwrap());
    rig.disk().set_capacity(Some(rig.disk().used_bytes()));
    vault.purge_while(&user_12(), || {}).unwrap();
    assert_eq!(holders(rig.disk().files()), [""; 0]);
}

#[test]
fn a_key_that_is_written_during_its_purge_stays_whole() {
    let rig = Rig::new(1);
    let vault = rig.open();
    vault.put([set("User_12", 1)]).unwrap();
    let mut write = Some(set("User_12", 2));
    let save = || drop(write.take().map(|write| vault.put([write]).unwrap()));
    assert_eq!(vault.purge_while(&user_12(), save).unwrap_err().kind(), ErrorKind::Busy);
    let vault = rig.restart(Crash::PowerCut);
    assert_eq!(
        [1, 2].map(|n| vault.get("User_12", At::Version(n))),
        [1, 2].map(|n| Some(value(n)))
    );
}

#[test]
fn a_partners_commit_that_is_under_way_does_not_bring_a_link_back() {
    let rig = Rig::new(1);
    let vault = rig.open();
    vault.put([trade("A", Content::Full(value(1)), &["User_12"])]).unwrap();
    let commit = vault.prepare(0, [lock("A")]);
    let mut reply = vault.storage.commit(&commit);
    assert!((&mut reply).now_or_never().is_none());
    let mut pauses = 0;
    let write_late = || {
        pauses += 1;
        let _ = pauses == 12 && vault.stepper.write();
    };
    vault.purge_while(&user_12(), write_late).unwrap();
    vault.stepper.write();
    block_on(reply).unwrap();
    assert!(vault.state("A").latest.unwrap().info.linked[0].is_erased());
}

#[test]
fn reads_saves_and_checkpoints_on_other_threads_go_on_through_purges() {
    let (site, vault) = Site::new(Settings::CRAMPED).opened();
    let (player, is_done) =
        (Driver::new(vault.backend.clone(), site.clock.clone()), &AtomicBool::new(false));
    let play = move || {
        for n in (1..).take_while(|_| !is_done.load(Ordering::Relaxed)) {
            let name = format!("other_{}", n % 50);
            player.commit([set(&name, n)]);
            assert_eq!(player.get(&name, At::Latest), Some(value(n)));
        }
    };
    let left = thread::scope(|scope| {
        scope.spawn(play);
        let left = (0..5).map(|_| {
            vault.try_commit([
                set("User_12", 1),
                trade("A", Content::Full(value(1)), &["User_12"]),
            ])?;
            block_on(vault.backend.purge(&user_12()))?;
            block_on(vault.backend.find_remnants(&user_12()))
        });
        let left = Vec::from_iter(left);
        is_done.store(true, Ordering::Relaxed);
        left
    });
    assert_eq!(left, vec![Ok([].into()); 5]);
    assert!(block_on(vault.backend.verify()).unwrap().is_sound());
}
