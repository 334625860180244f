//! Makes each call on a real vault.

use std::panic::resume_unwind;

use playervault::{AdminNote, At, Entry, Error, Pending, Store, Vault};

use crate::input::{Call, Ending, Key};
use crate::model::{self, Answer, Held, Value};

/// Gives the answer once, when there is one.
pub type Reply = Box<dyn FnMut() -> Option<Answer>>;

enum Failure {
    Refused(Vec<Held>),
    Vault(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Vault(error)
    }
}

pub fn store_of(vault: &Vault, key: Key) -> (Store, &'static str) {
    let (store, name) = key.store_and_name();
    (vault.store(store).unwrap(), name)
}

/// Each version that the call makes has `number` as its actor, so the history says who wrote it.
pub fn send(vault: &Vault, number: usize, call: Call) -> Reply {
    let signed = |key| {
        let (store, name) = store_of(vault, key);
        (store.as_admin(AdminNote { actor: number.to_string(), reason: None }).unwrap(), name)
    };
    let targets: Vec<_> = call.keys().map(signed).collect();
    if let Call::TransformSeveral { ending, .. } = call {
        let keys = targets.iter().map(|(store, name)| (store, name));
        let pending = vault.transform(keys, move |entries| transform(call, ending, entries));
        return reply(pending, |read| Answer::Transformed(read, None));
    }
    let (store, key) = &targets[0];
    let version = |version| Answer::Version(Some(version));
    match call {
        Call::Get(_) => reply(store.get(key), Answer::Value),
        Call::SetNumber(_, number) => reply(store.set(key, &number), version),
        Call::SetText(_, length) => reply(store.set(key, &model::text(length)), version),
        Call::Increment(_, by) => {
            reply(store.increment(key, by), |sum| Answer::Value(Some(Value::Number(sum))))
        }
        Call::Remove(_) => reply(store.remove(key), Answer::Version),
        Call::Restore(_, number) => reply(store.restore(key, At::Version(number.into())), version),
        Call::Update { add, panics, .. } => {
            let update = move |old: Option<i64>| {
                if panics {
                    panic_on_purpose();
                }
                add.map(|add| old.unwrap_or(0).wrapping_add(add.into()))
            };
            reply(store.update(key, update), |sum| Answer::Value(sum.map(Value::Number)))
        }
        Call::Transform(_, _, ending) => {
            let change =
                move |entry: &mut Entry| transform(call, ending, std::slice::from_mut(entry));
            reply(store.transform(key, change), |done| {
                Answer::Transformed(done.output, done.version)
            })
        }
        Call::TransformSeveral { .. } => unreachable!("it was sent above"),
    }
}

fn transform(call: Call, ending: Ending, entries: &mut [Entry]) -> Result<Vec<Held>, Failure> {
    let read = entries.iter().map(Entry::get).collect::<Result<Vec<Held>, _>>()?;
    for ((entry, own), (_, edit)) in entries.iter_mut().zip(&read).zip(call.edits()) {
        match model::edited(edit, own, &read) {
            Some(Some(value)) => entry.set(&value)?,
            Some(None) => entry.remove(),
            None => {}
        }
    }
    match ending {
        Ending::Succeed => Ok(read),
        Ending::Refuse => Err(Failure::Refused(read)),
        Ending::Panic => panic_on_purpose(),
    }
}

/// Unwinds without calling the panic hook, which stays in place to abort on every other panic.
fn panic_on_purpose() -> ! {
    resume_unwind(Box::new("on purpose"))
}

fn reply<T: 'static, E: From<Error> + Into<Failure> + 'static>(
    mut pending: Pending<T, E>,
    answer: fn(T) -> Answer,
) -> Reply {
    Box::new(move || {
        Some(match pending.try_take()?.map_err(Into::into) {
            Ok(done) => answer(done),
            Err(Failure::Refused(read)) => Answer::Refused(read),
            Err(Failure::Vault(error)) => Answer::Error(error.kind()),
        })
    })
}
