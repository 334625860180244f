use playervault::{Entry, Pending};

use crate::support::*;

fn balance(entry: &Entry) -> Result<i64, Error> {
    Ok(entry.get()?.unwrap_or(0))
}

fn transfer(server: &Server, from: &str, to: &str, amount: i64) -> Pending<()> {
    server.vault.transform([(&server.store, from), (&server.store, to)], move |entries| {
        // The credit comes first, so that a refusal has something to take back.
        for (entry, change) in entries.iter_mut().rev().zip([amount, -amount]) {
            match balance(entry)? + change {
                ..0 => return Err(Error::rejected("too poor")),
                sum => entry.set(&sum)?,
            }
        }
        Ok(())
    })
}

#[apply(on_every_backend)]
fn all_keys_are_written_at_one_time_and_name_each_other() {
    let server = Server::start();
    let other = server.vault.store("Others").unwrap();
    let keys = [(&server.store, "a"), (&other, "b"), (&other, "untouched")];
    server.vault.transform(keys, |all| all[..2].iter_mut().try_for_each(|e| e.set(&1))).done();
    drop(other);

    let server = server.restart();
    let other = server.vault.store("Others").unwrap();
    let (a, b) = (info(&server.store, "a"), info(&other, "b"));
    assert_eq!(a.updated(), b.updated());
    assert_eq!(a.linked().collect::<Vec<_>>(), [Some(("Others", "global", "b"))]);
    assert_eq!(b.linked().collect::<Vec<_>>(), [Some(("Things", "global", "a"))]);
    assert!(history(&other, "untouched").is_empty());
}

#[apply(on_every_backend)]
fn a_refusal_or_one_locked_key_writes_none_of_them() {
    let server = Server::start();
    server.store.set("a", &5).done();
    assert_error(transfer(&server, "a", "b", 6).failure(), ErrorKind::Rejected, "too poor");
    let _lock = server.lock("b", no_wait());
    assert_error(transfer(&server, "a", "b", 1).failure(), ErrorKind::SessionLocked, "\"b\"");
    assert_eq!((server.number("a"), server.number("b")), (Some(5), None));
}

#[apply(on_every_backend)]
fn a_key_that_was_only_read_still_counts_as_a_conflict() {
    let server = Server::start();
    server.store.set("price", &1).done();
    let (held, copy) = server.stall(|| {
        server.vault.transform([(&server.store, "price"), (&server.store, "paid")], |entries| {
            let price = balance(&entries[0])?;
            entries[1].set(&price)
        })
    });
    server.neighbour().store.set("price", &2).done();
    held.lift();
    copy.done();
    assert_eq!(server.number("paid"), Some(2));
}

#[apply(on_every_backend)]
fn a_request_on_several_keys_enters_all_their_queues_at_once() {
    let server = Server::start();
    let (held, _) = server.stall(|| server.store.set("a", &5));
    let moved = transfer(&server, "a", "b", 5);
    let mut later = server.store.get::<i64>("b");
    server.assert_waiting(&mut later);
    held.lift();
    moved.done();
    assert_eq!(later.done(), Some(5));
}

#[apply(on_every_backend)]
fn repeated_foreign_or_too_many_keys_are_refused() {
    let server = Server::start();
    let neighbour = server.neighbour();
    let refusal = |keys: Vec<(_, String)>| {
        server.vault.transform(keys, |entries| entries[0].set(&1)).failure()
    };
    let twice = vec![(&server.store, "0".into()); 2];
    assert_error(refusal(twice), ErrorKind::InvalidInput, "twice");
    let foreign = vec![(&neighbour.store, "0".into())];
    assert_error(refusal(foreign), ErrorKind::InvalidInput, "another vault");
    let many = (0..257).map(|key| (&server.store, key.to_string())).collect();
    assert_error(refusal(many), ErrorKind::InvalidInput, "256");
    assert_eq!(server.number("0"), None);
}

#[apply(on_every_backend)]
fn concurrent_transfers_on_two_servers_conserve_the_total() {
    const ACCOUNTS: [&str; 4] = ["a", "b", "c", "d"];
    let first = Server::start();
    let second = first.neighbour();
    for account in ACCOUNTS {
        first.store.set(account, &100).done();
    }
    let trade = |server: &Server, seed| {
        let (mut rng, mut gains) = (fastrand::Rng::with_seed(seed), [0; 4]);
        for _ in 0..50 {
            let (from, amount) = (rng.usize(..4), rng.i64(1..80));
            let to = (from + rng.usize(1..4)) % 4;
            match transfer(server, ACCOUNTS[from], ACCOUNTS[to], amount).outcome() {
                Ok(()) => (gains[from], gains[to]) = (gains[from] - amount, gains[to] + amount),
                Err(error) => assert_error(error, ErrorKind::Rejected, "too poor"),
            }
            let audit = server.vault.transform(ACCOUNTS.map(|key| (&server.store, key)), |all| {
                all.iter().map(balance).sum::<Result<i64, _>>()
            });
            assert_eq!(audit.done(), 400);
        }
        gains
    };
    let gains = std::thread::scope(|scope| {
        [(&first, 1), (&first, 2), (&second, 3), (&second, 4)]
            .map(|(server, seed)| scope.spawn(move || trade(server, seed)))
            .map(|thread| thread.join().unwrap())
    });
    for (index, account) in ACCOUNTS.into_iter().enumerate() {
        let gained: i64 = gains.iter().map(|gains| gains[index]).sum();
        assert_eq!(first.number(account), Some(100 + gained));
    }
}
