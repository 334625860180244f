//! Draws storable values, and routes that mostly lead somewhere in them.

use arbitrary::{Result, Unstructured};
use playervault::Document;

use crate::model::{self, Value, same_key};
use crate::route::{self, Step};

/// Few, so that two values overlap. Most mean something in a path or in JSON.
const WORDS: &[&str] =
    &["a", "b", "", "0", "1", "-1", "01", "a/b", "~", "~1", "~s", "~i1", "$map", "$bytes", "AA=="];

/// Now and then taken as it stands in the input, so that it is not in its shortest encoding.
pub fn document(input: &mut Unstructured) -> Result<Document> {
    if input.ratio(1, 8)?
        && let Ok(document) = Document::from_msgpack(input.arbitrary::<&[u8]>()?.to_vec())
    {
        return Ok(document);
    }
    Ok(model::document_of(&value(input, 4)?))
}

pub fn value(input: &mut Unstructured, levels: usize) -> Result<Value> {
    Ok(match input.int_in_range(0..=if levels == 0 { 7 } else { 13 })? {
        0 => Value::Nil,
        1 => input.arbitrary::<bool>()?.into(),
        2 => input.int_in_range(-1..=3)?.into(),
        3 => input.arbitrary::<i64>()?.into(),
        4 => Some(input.arbitrary::<f32>()?).filter(|n| n.is_finite()).unwrap_or(-0.0).into(),
        5 => f64::from(input.arbitrary::<i8>()?).into(),
        6 => word(input)?.into(),
        7 => vec![0u8; input.int_in_range(0..=2)?].into(),
        8 | 9 => {
            let items = (0..input.int_in_range(0..=6)?).map(|_| value(input, levels - 1));
            Value::Array(items.collect::<Result<_>>()?)
        }
        10 | 11 => map(input, levels - 1)?,
        // Long enough for wider headers, hashed keys and runs of unchanged children.
        12 => (0..input.int_in_range(0..=100)?).map(|n| Value::Array(vec![n.into()])).collect(),
        _ => Value::Map((0..input.int_in_range(0..=70)?).map(|n| (n.into(), n.into())).collect()),
    })
}

fn map(input: &mut Unstructured, levels: usize) -> Result<Value> {
    let mut pairs = Vec::new();
    for _ in 0..input.int_in_range(0..=10)? {
        let key = if input.ratio(3, 4)? { word(input)?.into() } else { value(input, levels)? };
        if !pairs.iter().any(|(other, _)| same_key(other, &key)) {
            pairs.push((key, value(input, levels)?));
        }
    }
    Ok(Value::Map(pairs))
}

fn word(input: &mut Unstructured) -> Result<String> {
    if input.ratio(7, 8)? { Ok(input.choose(WORDS)?.to_string()) } else { input.arbitrary() }
}

pub fn route(input: &mut Unstructured, value: &mut Value) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for _ in 0..input.int_in_range(0..=4)? {
        let step = match route::get(value, &steps) {
            Some(Value::Array(items)) if input.ratio(7, 8)? => {
                Step::Digits(input.int_in_range(0..=items.len())?)
            }
            Some(Value::Map(pairs)) if !pairs.is_empty() && input.ratio(3, 4)? => {
                let (key, _) = input.choose(pairs)?;
                let text = key.as_str().map(|text| Step::Key(text.into()));
                text.unwrap_or(Step::Number(key.as_i64().unwrap_or(0)))
            }
            _ => match input.int_in_range(0..=2)? {
                0 => Step::Key(word(input)?),
                1 => Step::Number(input.arbitrary::<i8>()?.into()),
                _ => Step::Digits(input.arbitrary::<u8>()?.into()),
            },
        };
        steps.push(step);
    }
    Ok(steps)
}

/// `value` after a few edits.
pub fn relative(input: &mut Unstructured, value: &Value) -> Result<Value> {
    let mut edited = value.clone();
    for _ in 0..input.int_in_range(0..=4)? {
        let steps = route(input, &mut edited)?;
        match (input.int_in_range(0..=2)?, route::get(&mut edited, &steps)) {
            (0, Some(Value::Array(items))) if !items.is_empty() => {
                let moved = items.remove(input.choose_index(items.len())?);
                items.insert(input.int_in_range(0..=items.len())?, moved);
            }
            (0, Some(Value::Map(pairs))) => pairs.reverse(),
            (1, _) => drop(route::remove(&mut edited, &steps)),
            _ => drop(route::set(&mut edited, &steps, self::value(input, 2)?)),
        }
    }
    Ok(edited)
}
