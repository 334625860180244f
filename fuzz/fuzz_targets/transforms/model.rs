//! What each call does when nothing else happens.

use playervault::ErrorKind;
use serde::{Deserialize, Serialize};

use crate::input::{Call, Edit, Ending, Key};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Number(i64),
    Text(String),
}

/// `None` is a tombstone, or a key that was never written.
pub type Held = Option<Value>;
/// Each key's versions, oldest first.
pub type State<'a> = [&'a [Held]; 3];
pub type Writes = Vec<(Key, Held)>;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Value(Held),
    Version(Option<u64>),
    /// What a transform read, and the version that it made if it is on one key.
    Transformed(Vec<Held>, Option<u64>),
    /// A transform's own error, with what it read.
    Refused(Vec<Held>),
    Error(ErrorKind),
}

pub fn text(length: u8) -> Value {
    Value::Text(('a'..='w').cycle().take(usize::from(length) * 4).collect())
}

/// The new value of the entry that holds `own`, unless `edit` leaves it alone.
pub fn edited(edit: Edit, own: &Held, read: &[Held]) -> Option<Held> {
    let weight = |held: &Held| match held {
        None => 1,
        Some(Value::Number(number)) => *number,
        Some(Value::Text(text)) => text.len() as i64,
    };
    match edit {
        Edit::OnlyRead => None,
        Edit::Mix => {
            let mix = |mixed: i64, held| mixed.wrapping_mul(31).wrapping_add(weight(held));
            Some(Some(Value::Number(read.iter().fold(7, mix))))
        }
        Edit::Append(count) => {
            let old = if let Some(Value::Text(old)) = own { old } else { "" };
            Some(Some(Value::Text(format!("{old}{}", count.to_string().repeat(count.into())))))
        }
        Edit::Remove => Some(None),
    }
}

/// `linked` has the number of each key's newest version that was written together with another key, or 0.
pub fn apply(call: Call, state: State<'_>, linked: [usize; 3]) -> (Answer, Writes) {
    let held = |key: Key| state[key as usize].last().cloned().flatten();
    let next_version = |key: Key| Some(state[key as usize].len() as u64 + 1);
    let put = |key, value| (Answer::Version(next_version(key)), vec![(key, value)]);
    let fail = |kind| (Answer::Error(kind), Writes::new());
    let add_to = |key, add: &dyn Fn(i64) -> Result<Option<i64>, ErrorKind>| {
        let sum = match held(key) {
            None => add(0),
            Some(Value::Number(old)) => add(old),
            Some(Value::Text(_)) => Err(ErrorKind::WrongType),
        };
        sum.map(|sum| sum.map(Value::Number)).map_or_else(fail, |sum| {
            (Answer::Value(sum.clone()), sum.map(|sum| (key, Some(sum))).into_iter().collect())
        })
    };
    match call {
        Call::Get(key) => (Answer::Value(held(key)), Writes::new()),
        Call::SetNumber(key, number) => put(key, Some(Value::Number(number))),
        Call::SetText(key, length) => put(key, Some(text(length))),
        Call::Increment(key, by) => {
            add_to(key, &|old| old.checked_add(by).map(Some).ok_or(ErrorKind::InvalidInput))
        }
        Call::Update { key, panics: true, .. } => add_to(key, &|_| Err(ErrorKind::Rejected)),
        Call::Update { key, add, .. } => {
            add_to(key, &|old| Ok(add.map(|add| old.wrapping_add(add.into()))))
        }
        Call::Remove(key) if held(key).is_some() => put(key, None),
        Call::Remove(_) => (Answer::Version(None), Writes::new()),
        Call::Restore(key, version) => {
            let index = usize::from(version).checked_sub(1);
            let earlier = index.and_then(|index| state[key as usize].get(index));
            match earlier {
                None => fail(ErrorKind::NotFound),
                Some(_) if usize::from(version) < linked[key as usize] => {
                    fail(ErrorKind::CutsATrade)
                }
                Some(value) => put(key, value.clone()),
            }
        }
        Call::Transform(_, _, ending) | Call::TransformSeveral { ending, .. } => {
            let read: Vec<_> = call.keys().map(held).collect();
            let write = |(key, edit)| {
                let new = edited(edit, &held(key), &read)?;
                (new.is_some() || held(key).is_some()).then_some((key, new))
            };
            let writes: Writes = call.edits().into_iter().filter_map(write).collect();
            let version = match call {
                Call::Transform(key, ..) if !writes.is_empty() => next_version(key),
                _ => None,
            };
            match ending {
                Ending::Succeed => (Answer::Transformed(read, version), writes),
                Ending::Refuse => (Answer::Refused(read), Writes::new()),
                Ending::Panic => fail(ErrorKind::Rejected),
            }
        }
    }
}
