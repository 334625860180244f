//! Saves read from JSON files. Their shape is unknown, so play changes random numbers in them.

use std::borrow::Cow;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::{Change, Player, Step};

/// A file suits a workload if their sizes are within this factor.
const SIZE_TOLERANCE: f64 = 4.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct JsonSave {
    value: Value,
    /// The path of every number in `value`.
    #[serde(skip)]
    numbers: Arc<[Arc<[Step]>]>,
}

#[derive(Clone, Debug)]
pub struct JsonChange {
    path: Arc<[Step]>,
    value: Number,
}

impl JsonSave {
    /// Reads the saves in `folder` that encode to about `bytes`, or else the nearest one.
    pub fn load_near(folder: &Path, bytes: usize) -> Result<Vec<Self>> {
        let mut files = fs::read_dir(folder)
            .and_then(|entries| {
                entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>()
            })
            .with_context(|| format!("cannot list {}", folder.display()))?;
        files.retain(|file| file.extension().is_some_and(|end| end == "json"));
        ensure!(!files.is_empty(), "no .json files in {}", folder.display());
        // The order of a listing is arbitrary, and a seed must reproduce a run.
        files.sort();

        let mut saves = Vec::new();
        for file in files {
            let save =
                Self::load(&file).with_context(|| format!("cannot use {}", file.display()))?;
            let ratio = save.encode(bytes)?.len() as f64 / bytes as f64;
            saves.push((ratio.max(ratio.recip()), save));
        }
        let nearest = saves.iter().map(|(factor, _)| *factor).fold(f64::MAX, f64::min);
        saves.retain(|(factor, _)| *factor <= nearest.max(SIZE_TOLERANCE));
        Ok(saves.into_iter().map(|(_, save)| save).collect())
    }

    fn load(file: &Path) -> Result<Self> {
        let value = serde_json::from_slice(&fs::read(file)?)?;
        let mut numbers = Vec::new();
        find_numbers(&value, &mut Vec::new(), &mut numbers);
        ensure!(!numbers.is_empty(), "it has no number to change");
        Ok(Self { value, numbers: numbers.into() })
    }

    fn pick_change(&self, rng: &mut Rng) -> JsonChange {
        let path = Arc::clone(&self.numbers[rng.usize(..self.numbers.len())]);
        let old = path.iter().fold(&self.value, |value, step| match step {
            Step::Key(key) => &value[key.as_ref()],
            Step::Index(index) => &value[index],
        });
        let value = match old.as_i64() {
            Some(integer) => integer.wrapping_add(rng.i64(1..100)).into(),
            // Adding to a huge float could leave it as it was.
            None => Number::from_f64(rng.f64() * 1e6).expect("the product is finite"),
        };
        JsonChange { path, value }
    }
}

fn find_numbers(value: &Value, path: &mut Vec<Step>, found: &mut Vec<Arc<[Step]>>) {
    let children: Vec<_> = match value {
        Value::Number(_) => return found.push(path.as_slice().into()),
        Value::Array(items) => (0..).map(Step::Index).zip(items).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, child)| (Step::Key(key.clone().into()), child)).collect()
        }
        _ => return,
    };
    for (step, child) in children {
        path.push(step);
        find_numbers(child, path, found);
        path.pop();
    }
}

/// Ignores `numbers`, which a save that was read back from an engine lacks.
impl PartialEq for JsonSave {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Player for JsonSave {
    type Change = JsonChange;

    fn pick_changes(&self, rng: &mut Rng) -> [JsonChange; 3] {
        [(); 3].map(|()| self.pick_change(rng))
    }

    fn apply(&mut self, change: &JsonChange) {
        let field = change.path.iter().fold(&mut self.value, |value, step| match step {
            Step::Key(key) => &mut value[key.as_ref()],
            Step::Index(index) => &mut value[index],
        });
        *field = change.value.clone().into();
    }

    fn count_turn(&mut self) {
        if let Value::Object(fields) = &mut self.value {
            let turns = fields.entry("benchmark_turns").or_insert(0.into());
            *turns = (turns.as_u64().unwrap_or(0) + 1).into();
        }
    }
}

impl Change for JsonChange {
    fn path(&self) -> Cow<'_, [Step]> {
        Cow::Borrowed(&self.path)
    }

    fn value(&self) -> impl Serialize {
        &self.value
    }
}
