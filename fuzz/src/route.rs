//! Paths as lists of steps, and what they do to the model. An edit that fails returns `None`.

use playervault::Path;

use crate::model::Value;

#[derive(Clone, Debug)]
pub enum Step {
    Key(String),
    Number(i64),
    /// An index, or a map key of either type.
    Digits(usize),
}

pub fn path_of(route: &[Step]) -> Path {
    route.iter().fold(Path::root(), |path, step| match step {
        Step::Key(key) => path.key(key),
        Step::Number(number) => path.number(*number),
        Step::Digits(index) => path.index(*index),
    })
}

pub fn get<'a>(value: &'a mut Value, route: &[Step]) -> Option<&'a mut Value> {
    route.iter().try_fold(value, |parent, step| {
        let index = position(parent, step)?;
        child(parent, index)
    })
}

pub fn set(value: &mut Value, route: &[Step], new: Value) -> Option<()> {
    let Some((step, rest)) = route.split_first() else {
        *value = new;
        return Some(());
    };
    if let Some(index) = position(value, step) {
        return set(child(value, index)?, rest, new);
    }
    let mut added = Value::Map(Vec::new());
    set(&mut added, rest, new)?;
    match (value, step) {
        (Value::Array(items), Step::Digits(index)) if *index == items.len() => items.push(added),
        (Value::Map(pairs), _) => {
            let key = match step {
                Step::Key(key) => key.as_str().into(),
                Step::Number(number) => (*number).into(),
                Step::Digits(digits) => match pairs.first()?.0 {
                    Value::Integer(_) => (*digits).into(),
                    _ => digits.to_string().into(),
                },
            };
            pairs.push((key, added));
        }
        _ => return None,
    }
    Some(())
}

pub fn push(value: &mut Value, route: &[Step], new: Value) -> Option<()> {
    match get(value, route) {
        Some(Value::Array(items)) => items.push(new),
        Some(_) => return None,
        None => set(value, route, Value::Array(vec![new]))?,
    }
    Some(())
}

/// Returns whether there was anything to remove.
pub fn remove(value: &mut Value, route: &[Step]) -> Option<bool> {
    let (last, above) = route.split_last()?;
    let Some(parent) = get(value, above) else { return Some(false) };
    match (position(parent, last), parent) {
        (Some(index), Value::Array(items)) => drop(items.remove(index)),
        (Some(index), Value::Map(pairs)) => drop(pairs.remove(index)),
        _ => return Some(false),
    }
    Some(true)
}

fn position(parent: &Value, step: &Step) -> Option<usize> {
    let find = |wanted: Value| parent.as_map()?.iter().position(|(key, _)| *key == wanted);
    match (parent, step) {
        (Value::Array(items), Step::Digits(index)) => (*index < items.len()).then_some(*index),
        (_, Step::Key(key)) => find(key.as_str().into()),
        (_, Step::Number(number)) => find((*number).into()),
        (_, Step::Digits(digits)) => {
            find(digits.to_string().into()).or_else(|| find((*digits).into()))
        }
    }
}

fn child(parent: &mut Value, index: usize) -> Option<&mut Value> {
    match parent {
        Value::Array(items) => items.get_mut(index),
        Value::Map(pairs) => pairs.get_mut(index).map(|(_, value)| value),
        _ => None,
    }
}
