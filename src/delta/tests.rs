use fastrand::Rng;

use super::{SplicesBuilder, compare, rebuild};

/// Like records: the same words over and over, with random bytes between them.
fn record_like(rng: &mut Rng, items: usize) -> Vec<u8> {
    (0..items)
        .flat_map(|_| {
            [
                &b"\xa2id"[..],
                &rng.u64(..).to_le_bytes(),
                b"\xaadurability\x64\xa5count",
                &[rng.u8(..)],
            ]
            .concat()
        })
        .collect()
}

fn edited(rng: &mut Rng, old: &[u8], edits: usize, longest: usize) -> Vec<u8> {
    let mut new = old.to_vec();
    for _ in 0..edits {
        let start = rng.usize(..=new.len());
        let end = (start + rng.usize(..=longest)).min(new.len());
        new.splice(start..end, (0..rng.usize(..=longest)).map(|_| rng.u8(..)).collect::<Vec<_>>());
    }
    new
}

#[test]
fn any_chain_rebuilds_its_last_version() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let base = if seed % 3 == 0 {
            vec![0; seed as usize]
        } else {
            record_like(rng, seed as usize % 70)
        };
        let (mut current, mut chain) = (base.clone(), Vec::new());
        for _ in 0..rng.usize(1..10) {
            let longest = [2, 40, 2000][rng.usize(..3)];
            let mut next = edited(rng, &current, 3, longest);
            let turn = if rng.u8(..4) == 0 { rng.usize(..=next.len()) } else { 0 };
            next.rotate_left(turn);
            let splices = compare(&current, &next, usize::MAX).unwrap();
            assert_eq!(splices.len, next.len());
            chain.push(splices.encoded);
            current = next;
        }
        let chain: Vec<_> = chain.iter().map(|splices| &splices[..]).collect();
        assert_eq!(rebuild(&base, &chain, current.len()), Some(current), "seed {seed}");
    }
}

#[test]
fn the_size_follows_the_change() {
    for seed in 0..50 {
        let rng = &mut Rng::with_seed(seed);
        let old = record_like(rng, 3000);
        let item = old.len() / 3000;
        let mut new = old.clone();
        let (dropped, added) = (rng.usize(..2000) * item, rng.usize(..2000) * item);
        new.drain(dropped..dropped + item * [1, 500][seed as usize % 2]);
        new.splice(added..added, record_like(rng, 1));
        let new = edited(rng, &new, 3, 4);
        let len = compare(&old, &new, usize::MAX).unwrap().encoded.len();
        assert!(len < 1000, "seed {seed}: {len} bytes");
    }
}

#[test]
fn unrelated_bytes_are_over_budget() {
    let random = |seed| {
        std::iter::repeat_with({
            let mut rng = Rng::with_seed(seed);
            move || rng.u8(..)
        })
    };
    let (old, new): (Vec<_>, Vec<_>) = random(1).zip(random(2)).take(10_000).unzip();
    assert!(compare(&old, &new, 3000).is_none());
}

#[test]
fn broken_splices_are_refused_or_give_the_stated_length() {
    let rng = &mut Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut junk = || {
            (0..rng.usize(..6))
                .map(|_| [rng.u8(..), rng.u8(..8)][rng.usize(..2)])
                .collect::<Vec<_>>()
        };
        match rebuild(b"abc", &[&junk(), &junk()], 2) {
            Some(bytes) => assert_eq!(bytes.len(), 2),
            None => refused += 1,
        }
    }
    assert!(refused > 10_000);
}

#[test]
fn a_chain_that_doubles_at_each_link_costs_only_its_result() {
    let copies = |ranges: &[(usize, usize)]| {
        let mut builder = SplicesBuilder::new();
        for (from, len) in ranges {
            builder.seek(*from);
            builder.keep(*len);
        }
        builder.finish().encoded
    };
    let mut chain: Vec<_> = (0..40).map(|link| copies(&[(0, 3 << link); 2])).collect();
    chain.push(copies(&[((3 << 39) + 1, 7)]));
    let chain: Vec<_> = chain.iter().map(|splices| &splices[..]).collect();
    assert_eq!(rebuild(b"abc", &chain, 7).unwrap(), b"bcabcab");
    assert_eq!(rebuild(b"abc", &chain[..10], 3 << 10).unwrap(), b"abc".repeat(1 << 10));
    assert_eq!(rebuild(b"abc", &chain[..40], 3 << 40), None);
    assert_eq!(rebuild(b"abc", &chain[..40], 7), None);
}

#[test]
fn a_new_start_does_not_hide_that_the_rest_is_the_same() {
    let mut rng = fastrand::Rng::with_seed(1);
    let old: Vec<u8> = (0..8192).map(|_| rng.u8(..)).collect();
    // Short runs of the old bytes between new ones, as field names are in an unrelated record.
    let mut renew = |len: usize| {
        let renewed =
            |(at, byte): (usize, &u8)| if at < len && at % 40 >= 20 { rng.u8(..) } else { *byte };
        old.iter().enumerate().map(renewed).collect::<Vec<_>>()
    };
    let new = renew(2048);
    let splices = compare(&old, &new, new.len() / 3).unwrap();
    assert_eq!(rebuild(&old, &[&splices.encoded], new.len()), Some(new));
    assert!(compare(&old, &renew(8192), 8192 / 3).is_none());
}
