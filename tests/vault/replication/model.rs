//! Whatever the game does and the network loses, the mirror comes to equal the public part.

use fastrand::Rng;
use playervault::{MirrorEvent, Session};

use super::Wire;
use crate::support::*;

const NAMES: [&str; 5] = ["a", "b", "c", "0", "1"];

fn any_path(rng: &mut Rng, names: &[&'static str]) -> Vec<&'static str> {
    (0..rng.usize(1..4)).map(|_| names[rng.usize(..names.len())]).collect()
}

fn any_value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 1 } else { 3 }) {
        0 => json!(rng.u8(..4)),
        1 => (0..rng.u8(..4)).map(|_| any_value(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (NAMES[rng.usize(..5)], any_value(rng, depth - 1))).collect(),
    }
}

/// Many of these fail, as their paths lead nowhere.
fn any_change(session: &Session, rng: &mut Rng) {
    let (path, value) = (any_path(rng, &NAMES).join("/"), any_value(rng, 2));
    let _ = match rng.u8(..7) {
        0 => session.remove(&path).map(drop),
        1 => session.push(path, value),
        2 => session.update(path, |_: Value| value).map(drop),
        3 => session.transact(|tx| tx.set(path, value).and(Err(Error::rejected("undone")))),
        _ => session.set(path, value),
    };
}

/// The rules as the manual words them.
fn hide(value: &mut Value, path: &[&str]) {
    let Some((name, rest)) = path.split_first() else { return };
    match value {
        Value::Object(map) => map.retain(|key, inner| {
            let matches = ["*", key].contains(name);
            hide(inner, if matches { rest } else { &[] });
            !(matches && rest.is_empty())
        }),
        Value::Array(all) if ["*", "0", "1"].contains(name) => {
            all.retain(|_| !rest.is_empty());
            all.iter_mut().for_each(|element| hide(element, rest));
        }
        _ => {}
    }
}

#[test]
fn the_mirror_equals_the_public_part_of_the_record() {
    let (server, mut gaps) = (Server::start(), 0);
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let players =
            playervault::Players::builder(&server.vault, &format!("S{seed}")).build().unwrap();
        let session = players.join(ADA);
        session.loaded().done();
        let (mut wire, mut private) = (Wire::to(&session), Vec::new());
        for tick in 0..60 {
            (0..rng.u8(..12)).for_each(|_| any_change(&session, &mut rng));
            if tick % 20 == 0 {
                private.push(
                    [
                        &["a", "b"][rng.usize(..2)..][..1],
                        &any_path(&mut rng, &["a", "b", "0", "*"])[1..],
                    ]
                    .concat(),
                );
                drop(players.mark_private(private.last().unwrap().join("/")));
            }
            if rng.u8(..10) == 0 {
                let _lost = wire.feed.poll();
                session.set("lost", tick).unwrap();
            }
            if wire.tick() == [MirrorEvent::Gap] {
                gaps += 1;
                wire.feed.restart();
            }
            let mut public: Value = session.get("").unwrap().unwrap();
            private.iter().for_each(|path| hide(&mut public, path));
            assert_eq!(wire.all(), public, "seed {seed}, tick {tick}, hiding {private:?}");
        }
    }
    assert!(gaps > 100);
}
