use std::str::FromStr;

use anyhow::Result;
use playervault::{At, Change, Document, Patch, Path};
use serde::Serialize;

use crate::args::KeyArgs;
use crate::context::Context;
use crate::output::{Format, note};
use crate::time::Moment;

#[derive(clap::Args)]
pub struct Diff {
    #[command(flatten)]
    target: KeyArgs,
    /// The old side: a version number or a time
    from: Side,
    /// The new side [default: the current version]
    to: Option<Side>,
}

#[derive(Clone)]
enum Side {
    Version(u64),
    Time(Moment),
}

impl FromStr for Side {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self::Version).or_else(|_| {
            text.parse().map(Self::Time).map_err(|why| format!("not a version or a time: {why}"))
        })
    }
}

/// A side that lacks the path is left out, since `null` is a value.
#[derive(Serialize)]
struct Changed<'a> {
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    old: Option<Document>,
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<Document>,
}

impl Diff {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Self { target, from, to } = self;
        let store = target.store.existing(context)?;
        let read = |side| -> Result<Option<Document>> {
            let at = match side {
                Some(Side::Version(number)) => At::Version(number),
                Some(Side::Time(moment)) => At::Time(moment.echoed()),
                None => At::Latest,
            };
            let record = store.read(&target.key, At::Version(target.version(&store, at)?));
            Ok(record.wait()?.map(|record| record.value))
        };
        let patch = match (read(Some(from))?, read(to)?) {
            (Some(old), Some(new)) => old.diff(&new),
            (None, None) => Patch::default(),
            (old, new) => vec![Change { path: Path::root(), old, new }].into(),
        };

        let out = &mut context.out;
        if patch.is_empty() && out.format == Format::Text {
            note("No differences.");
        }
        patch.into_iter().try_for_each(|Change { path, old, new }| {
            let change = Changed { path: path.as_str(), old, new };
            match out.format {
                Format::Json => out.json(&change),
                Format::Text => out.line(&change.describe()),
            }
        })
    }
}

impl Changed<'_> {
    fn describe(&self) -> String {
        let path = if self.path.is_empty() { "(whole value)" } else { self.path };
        match [&self.old, &self.new].map(|side| side.as_ref().map(Document::to_json)) {
            [Some(old), Some(new)] => format!("~ {path}: {old} -> {new}"),
            [Some(old), None] => format!("- {path}: {old}"),
            [None, new] => format!("+ {path}: {}", new.unwrap_or_default()),
        }
    }
}
