//! Barriers.

use std::time::Duration;

use futures_util::future::{join, join_all};
use pollster::block_on;
use uuid::Uuid;

use super::driver::{Driver, key, set};
use super::purge::lock;
use crate::backend::{Commit, Fetch, Verdict, Write};
use crate::error::ErrorKind;
use crate::record::{
    Address, Barrier, Barriers, KeySet, LockCondition, LockId, Origin, Pattern, Patterns, Reason,
    Selection, Work,
};

const ID: Uuid = Uuid::from_u128(1);
const SECOND: Duration = Duration::from_secs(1);

pub(crate) fn raise(keys: KeySet, reason: Reason) -> Write {
    let barriers = Barriers(vec![Barrier { id: ID, keys, reason, until: None }]);
    Write::lasting(Barriers::address(), Some(rmp_serde::to_vec_named(&barriers).unwrap().into()))
}

fn close(prefix: Address) -> Write {
    let root = Selection::Prefix(prefix);
    raise(root.clone().into(), Reason::Job { root, work: Work::Removal, job: None })
}

fn refusal(vault: &Driver, origin: Origin, write: Write) -> Option<ErrorKind> {
    vault.send(&Commit { origin, ..vault.prepare(0, [write]) }).err().map(|error| error.kind())
}

pub(crate) fn only_holders_and_its_own_job_pass_a_barrier(vault: &Driver) {
    vault.commit([lock("a-held")]);
    let earlier = vault.prepare(1, [set("a", 1)]);
    let verdict = vault.send(&earlier).unwrap();
    vault.commit([close(key("a"))]);

    let (request, after) = (Origin::Request(vault.clock.now()), vault.clock.now() + SECOND);
    let stale_job = Origin::Job { barrier: Uuid::nil(), after };
    for (origin, write) in [(request, set("a", 2)), (request, lock("a2")), (stale_job, set("b", 2))]
    {
        assert_eq!(refusal(vault, origin, write), Some(ErrorKind::Barred));
    }
    let resent = Commit { in_doubt_since: Some(vault.clock.now()), ..earlier };
    assert_eq!(vault.send(&resent), Ok(verdict));
    vault.commit([
        set("b", 1),
        Write { lock: LockCondition::HeldBy(LockId(ID)), ..set("a-held", 1) },
    ]);
    assert_eq!(refusal(vault, Origin::Job { barrier: ID, after }, set("a", 3)), None);
    let state = vault.state("a");
    assert_eq!(state.info().map(|info| (info.number, info.time > after)), Some((2, true)));

    vault.commit([Write::lasting(Barriers::address(), None)]);
    vault.commit([set("a", 4)]);
}

pub(crate) fn a_write_that_races_a_barrier_is_visible_by_then_or_refused(vault: &Driver) {
    for round in 0..10 {
        let name = |lane: u32| format!("{round}-{lane}");
        let commits: Vec<_> =
            (1..=20).map(|lane| vault.prepare(lane, [set(&name(lane), 1)])).collect();
        let barrier = vault.prepare(0, [close(key(&format!("{round}-")))]);
        let send =
            |commits| join_all(<[_]>::iter(commits).map(|commit| vault.backend.commit(commit)));
        let look = async {
            vault.backend.commit(&barrier).await.unwrap();
            let exists = async |lane| {
                let state = vault.backend.read(&key(&name(lane)), Fetch::InfoOnly).await;
                state.unwrap().latest.is_some()
            };
            join_all((1..=20).map(exists)).await
        };
        let (first, (seen, rest)) =
            block_on(join(send(&commits[..10]), join(look, send(&commits[10..]))));
        let applied =
            first.into_iter().chain(rest).map(|verdict| matches!(verdict, Ok(Verdict::Applied(_))));
        assert_eq!(applied.collect::<Vec<_>>(), seen);
    }
}

pub(crate) fn after_an_erasure_only_older_requests_are_refused(vault: &Driver) {
    let erased = vault.clock.now();
    let keys = KeySet::concealing(&Patterns::from_iter([Pattern::exactly(&key("12"))]));
    vault.commit([raise(keys, Reason::Erased(erased))]);
    let older = Origin::Request(erased - SECOND);
    assert_eq!(refusal(vault, older, set("12", 1)), Some(ErrorKind::NotFound));
    assert_eq!(refusal(vault, older, set("123", 1)), None);
    assert_eq!(refusal(vault, Origin::Request(erased), set("12", 1)), None);
    assert_eq!(refusal(vault, older, lock("12")), None);
}
