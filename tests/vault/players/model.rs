//! Random play, checked against the same operations on a `serde_json::Value`.

use fastrand::Rng;
use playervault::{EventKind, Patch, Session, Transaction};

use crate::support::*;

const KEYS: [&str; 4] = ["a", "b", "c", "d"];

fn random_value(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => json!(rng.i64(..) >> rng.u32(..64)),
        1 => json!("x".repeat(rng.choice([0, 3, 31, 32, 300]).unwrap())),
        2 => json!(rng.bool()),
        3 => json!(null),
        // An array's header grows at 16 elements.
        4 => (0..rng.usize(14..18)).collect(),
        5 => (0..rng.usize(..4)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => (KEYS.iter().take(rng.usize(..4)))
            .map(|key| (*key, random_value(rng, depth - 1)))
            .collect(),
    }
}

/// The path of a map or an array under `world`.
fn random_container(rng: &mut Rng, model: &Value) -> String {
    let mut path = "/world".to_owned();
    while rng.u8(..4) > 0 {
        let inner = format!("{path}/{}", random_part(rng, model.pointer(&path).unwrap()));
        if model.pointer(&inner).is_some_and(|part| part.is_array() || part.is_object()) {
            path = inner;
        }
    }
    path
}

/// A key or an index, which may be vacant.
fn random_part(rng: &mut Rng, container: &Value) -> String {
    match container.as_array() {
        Some(array) => rng.usize(..=array.len()).to_string(),
        None => rng.choice(KEYS).unwrap().to_owned(),
    }
}

/// Makes one change to both.
fn change(rng: &mut Rng, tx: &mut Transaction<'_>, model: &mut Value) -> Result<(), Error> {
    let parent = random_container(rng, model);
    let container = model.pointer_mut(&parent).unwrap();
    let (part, value) = (random_part(rng, container), random_value(rng, 2));
    let (path, index) = (format!("{parent}/{part}"), part.parse().unwrap_or(usize::MAX));
    match (rng.u8(..8), container) {
        (0, _) => {
            let mut save: Save = serde_json::from_value(model.clone()).unwrap();
            save.coins = rng.u64(..) >> rng.u32(..64);
            save.items.truncate(rng.usize(..20));
            save.items.insert(rng.usize(..=save.items.len()), part);
            (model["coins"], model["items"]) = (json!(save.coins), json!(save.items));
            tx.edit(|whole: &mut Save| *whole = save)?;
        }
        (1, Value::Array(array)) => {
            tx.push(&parent, &value)?;
            array.push(value);
        }
        (2 | 3, Value::Array(array)) => {
            let removed = (index < array.len()).then(|| array.remove(index));
            assert_eq!(tx.remove(&path)?, removed.is_some());
        }
        (2, Value::Object(map)) => assert_eq!(tx.remove(&path)?, map.remove(&part).is_some()),
        (kind, container) => {
            let slot = match container {
                Value::Array(array) => {
                    array.extend((index == array.len()).then_some(Value::Null));
                    &mut array[index]
                }
                map => &mut map[&part],
            };
            if kind < 6 {
                tx.set(&path, &value)?;
            } else {
                let replace = |old: Value| {
                    assert_eq!(old, *slot);
                    value.clone()
                };
                tx.update(&path, replace)?;
            }
            *slot = value;
        }
    }
    Ok(())
}

fn transact(rng: &mut Rng, session: &Session, model: &mut Value) {
    let (mut draft, fails) = (model.clone(), rng.u8(..4) == 0);
    let refusal = || Error::rejected("on purpose");
    let outcome = session.transact(|tx| {
        (0..rng.u8(1..4)).try_for_each(|_| change(rng, tx, &mut draft))?;
        if fails { Err(refusal()) } else { Ok(()) }
    });
    assert_eq!(outcome.err(), fails.then(refusal));
    if !fails {
        *model = draft;
    }
}

fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut server = Server::start();
    let mut model = json!({"coins": 0, "items": [], "world": {}});
    let mut mirror = document(model.clone());
    server.players.store().set(ADA_KEY, &model).done();
    let mut ada = server.join(ADA);
    let mut versions = Vec::new();
    for step in 0..400 {
        let roll = rng.u8(..40);
        match roll {
            0..6 => ada.save().done(),
            6..9 => {
                let fail = if rng.bool() { Fault::fail_before } else { Fault::fail_after };
                let fault = server.inject(fail(Requests::Writes));
                assert_eq!(ada.save().outcome().is_err(), fault.hits() > 0);
                server.heal();
            }
            9 | 10 => {
                ada.leave().done();
                drop(ada);
                if rng.u8(..10) == 0 {
                    server = server.restart();
                }
                ada = server.join(ADA);
            }
            _ => transact(&mut rng, &ada, &mut model),
        }
        let place = format!("seed {seed}, step {step}");
        assert_eq!(ada.get("").unwrap().as_ref(), Some(&model), "{place}");
        if matches!(roll, 0..6 | 9 | 10) {
            let saved = server.players.store().read(ADA_KEY, At::Latest).done().unwrap();
            assert_eq!(saved.value.decode::<Value>().unwrap(), model, "{place}");
            versions.push((saved.info.version(), model.clone()));
        }
        for event in server.events() {
            if let EventKind::Changed(change) = event {
                mirror = mirror.patched(&Patch::from(vec![change])).unwrap();
            }
        }
        assert_eq!(mirror, document(model.clone()), "the events of {place}");
    }
    drop(ada);
    let server = server.restart();
    for (version, value) in versions {
        let stored = server.players.store().get_version(ADA_KEY, version).done();
        assert_eq!(stored, Some(value), "seed {seed}, version {version}");
    }
}

#[apply(on_every_backend)]
fn random_play_matches_the_model_in_memory_in_events_and_in_every_save() {
    let seeds = if Backend::current() == Backend::Embedded { 8 } else { 3 };
    (0..seeds).for_each(play);
}
