use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use pollster::block_on;
use uuid::Uuid;

use super::driver::{Driver, key, set, value, write};
use crate::backend::{Commit, Content, Lifetime, Mutation, Verdict, Watched, Write};
use crate::delta::compare;
use crate::record::{At, LeaseId, Lock, LockChange, LockCondition, LockId, Revision};

fn lock(id: u128) -> Lock {
    Lock {
        id: LockId(Uuid::from_u128(id)),
        holder: "server".into(),
        lease: LeaseId(Uuid::nil()),
        deadline: None,
    }
}

pub(crate) fn locking(name: &str, id: u128) -> Write {
    write(name, LockChange::Set(Box::new(lock(id))), None)
}

pub(crate) fn one_failed_condition_stops_the_whole_commit(vault: &Driver) {
    let revision = vault.commit([locking("b", 1)]).revision;
    for failing in [
        Write { revision: Some(Revision::ABSENT), ..set("b", 2) },
        Write { lock: LockCondition::Free, ..set("b", 2) },
        Write { lock: LockCondition::HeldBy(lock(2).id), ..write("b", LockChange::Keep, None) },
    ] {
        assert_eq!(vault.try_commit([set("a", 1), failing]), Ok(Verdict::Conflict));
        assert_eq!((vault.get("a", At::Latest), vault.get("b", At::Latest)), (None, None));
    }
    let fitting =
        Write { revision: Some(revision), lock: LockCondition::HeldBy(lock(1).id), ..set("b", 2) };
    assert_eq!(vault.commit([set("a", 1), fitting]).versions[..], [1, 1]);
    assert_eq!(vault.get("b", At::Latest), Some(value(2)));
}

pub(crate) fn a_revision_is_never_reused(vault: &Driver) {
    let first = vault.commit([locking("a", 1)]).revision;
    vault.commit([write("a", LockChange::Clear, None)]);
    assert_eq!(vault.state("a").revision, Revision::ABSENT);
    assert_ne!(vault.commit([locking("a", 1)]).revision, first);
}

pub(crate) fn a_lock_change_makes_no_version(vault: &Driver) {
    let written = vault.commit([set("a", 1)]);
    assert!(vault.commit([locking("a", 1)]).versions.is_empty());
    let state = vault.state("a");
    assert_ne!(state.revision, written.revision);
    assert_eq!((state.lock, state.latest.unwrap().info.time), (Some(lock(1)), written.time));
    assert_eq!(vault.commit([set("a", 2)]).versions[..], [2]);
    assert_eq!(vault.state("a").lock, Some(lock(1)));
}

pub(crate) fn time_rises_though_the_clock_goes_back(vault: &Driver) {
    let first = vault.commit([set("a", 1)]).time;
    vault.clock.jump_to(first - Duration::from_secs(3600));
    let second = vault.commit([set("b", 1), set("a", 2)]).time;
    assert!(second > first);
    assert_eq!(vault.state("b").latest.unwrap().info.time, second);
}

pub(crate) fn a_resent_commit_applies_once(vault: &Driver) {
    let commit = vault.prepare(1, [set("a", 1), set("b", 1)]);
    let first = vault.send(&commit).unwrap();
    vault.commit([set("a", 2)]);
    assert_eq!(
        vault.send(&Commit { in_doubt_since: Some(vault.clock.now()), ..commit }),
        Ok(first)
    );
    assert_eq!(vault.get("a", At::Latest), Some(value(2)));
}

pub(crate) fn a_straggler_is_not_applied(vault: &Driver) {
    let straggler = vault.prepare(0, [set("a", 1)]);
    vault.commit([set("a", 2)]);
    assert_eq!(vault.send(&straggler), Ok(Verdict::Forgotten));
    assert_eq!(vault.get("a", At::Latest), Some(value(2)));
}

pub(crate) fn one_of_many_racing_commits_wins(vault: &Driver) {
    let first_write = |lane| {
        vault.prepare(lane, [Write { revision: Some(Revision::ABSENT), ..set("a", lane.into()) }])
    };
    let commits: Vec<_> = (1..20).map(first_write).collect();
    let verdicts = block_on(join_all(commits.iter().map(|commit| vault.backend.commit(commit))));
    assert_eq!(verdicts.iter().filter(|verdict| **verdict == Ok(Verdict::Conflict)).count(), 18);
    assert_eq!(vault.state("a").latest.unwrap().info.number, 1);
}

pub(crate) fn splices_apply_to_their_revision(vault: &Driver) {
    let mut revision = vault.commit([set("a", 0)]).revision;
    for n in 1..80 {
        let splices =
            compare(value(n - 1).as_msgpack(), value(n).as_msgpack(), usize::MAX).unwrap();
        let spliced = Write {
            revision: Some(revision),
            ..write("a", LockChange::Keep, Some(Content::Splices(splices)))
        };
        revision = vault.commit([spliced.clone()]).revision;
        assert_eq!(vault.try_commit([spliced]), Ok(Verdict::Conflict));
    }
    assert!((0..80).all(|n| vault.get("a", At::Version(n + 1)) == Some(value(n))));
}

pub(crate) fn a_commit_in_doubt_that_never_arrived_is_judged_afresh(vault: &Driver) {
    let in_doubt = |lane, write| Commit {
        in_doubt_since: Some(vault.clock.now()),
        ..vault.prepare(lane, [write])
    };
    let first_write = |n| Write { revision: Some(Revision::ABSENT), ..set("a", n) };
    assert!(matches!(vault.send(&in_doubt(1, first_write(1))), Ok(Verdict::Applied(_))));
    assert_eq!(vault.send(&in_doubt(2, first_write(2))), Ok(Verdict::Conflict));
    assert_eq!(vault.get("a", At::Latest), Some(value(1)));
}

pub(crate) fn a_resent_commit_is_not_refused_by_its_own_effect(vault: &Driver) {
    let commit = vault.prepare(1, [Write { revision: Some(Revision::ABSENT), ..set("a", 1) }]);
    let first = vault.send(&commit).unwrap();
    assert_eq!(
        vault.send(&Commit { in_doubt_since: Some(vault.clock.now()), ..commit }),
        Ok(first)
    );
}

pub(crate) fn a_watch_ends_when_its_lock_is_released(vault: &Driver) {
    vault.commit([locking("a", 1)]);
    let [other, held] = [2, 1].map(|id| Watched::Release(key("a"), lock(id).id));
    block_on(vault.backend.watch(&other)).unwrap();

    let mut watch = vault.backend.watch(&held);
    for n in 0..20 {
        // Each round trip lets the watch get further, until it only waits.
        assert!((&mut watch).now_or_never().is_none(), "it ended after {n} saves");
        vault.commit([set("a", n)]);
    }
    vault.commit([write("a", LockChange::Clear, None)]);
    block_on(watch).unwrap();
}

pub(crate) fn a_watch_ends_when_a_letter_comes_for_its_lease(vault: &Driver) {
    let [ours, theirs] = [1, 2].map(|id| LeaseId(Uuid::from_u128(id)));
    let send = |to: LeaseId| {
        let put = Mutation::PutEntry { value: "x".into(), lifetime: Lifetime::Forever };
        vault.commit([Write::entry(to.letter("k"), None, put)])
    };
    let mail = Watched::Mail(ours);
    let mut watch = vault.backend.watch(&mail);
    for _ in 0..20 {
        assert!((&mut watch).now_or_never().is_none());
        send(theirs);
    }
    send(ours);
    block_on(watch).unwrap();
    block_on(vault.backend.watch(&mail)).unwrap();
}
