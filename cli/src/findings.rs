//! Prints what `verify`, `salvage`, `backup` and `copy` found.

use anyhow::Result;
use playervault::{Findings, Loss};
use serde::Serialize;

use crate::invocation::Invocation;
use crate::output::{Format, Output, PipeClosed, count};

#[derive(Serialize)]
struct Report<'a> {
    sound: bool,
    keys: u64,
    versions: u64,
    damage: Vec<String>,
    losses: Vec<Lost<'a>>,
    losses_may_be_incomplete: bool,
    notes: &'a [String],
}

#[derive(Serialize)]
struct Lost<'a> {
    store: &'a str,
    scope: &'a str,
    key: &'a str,
    versions: Option<Versions>,
    current: bool,
}

#[derive(Serialize)]
struct Versions {
    first: u64,
    last: u64,
}

/// `done` leads the last line, as in "Copied 5 versions of 2 keys."
pub fn print(out: &mut Output, findings: &Findings, done: &str) -> Result<()> {
    let printed = match out.format {
        Format::Json => out.json(&Report::from(findings)),
        Format::Text => print_text(out, findings, done),
    };
    // Flushed, so that advice on standard error comes after it.
    match printed.and_then(|()| out.flush()) {
        // `verify | head` must still fail on damage.
        Err(error) if error.is::<PipeClosed>() => Ok(()),
        printed => printed,
    }
}

pub fn note_salvage(tool: &Invocation) {
    tool.suggest("To copy all that can be read into a new vault", "salvage NEW_DIR");
}

fn print_text(out: &mut Output, findings: &Findings, done: &str) -> Result<()> {
    findings.damage.iter().try_for_each(|error| out.line(&format!("Damaged: {error}")))?;
    findings.losses.iter().try_for_each(|loss| out.line(&format!("Lost: {loss}")))?;
    findings.notes.iter().try_for_each(|text| out.line(&format!("Note: {text}")))?;
    let (versions, keys) = (count(findings.versions, "version"), count(findings.keys, "key"));
    out.line(&format!("{done} {versions} of {keys}. {}", verdict(findings)))
}

fn verdict(findings: &Findings) -> &'static str {
    if findings.has_unknown_losses {
        "The list of losses may be incomplete: some damage hides whose data it held."
    } else if !findings.losses.is_empty() {
        "Nothing is lost but what is listed."
    } else if !findings.damage.is_empty() {
        "The damage has lost no data."
    } else {
        "Nothing is damaged."
    }
}

impl<'a> From<&'a Findings> for Report<'a> {
    fn from(findings: &'a Findings) -> Self {
        Self {
            sound: findings.is_sound(),
            keys: findings.keys,
            versions: findings.versions,
            damage: findings.damage.iter().map(ToString::to_string).collect(),
            losses: findings.losses.iter().map(Lost::from).collect(),
            losses_may_be_incomplete: findings.has_unknown_losses,
            notes: &findings.notes,
        }
    }
}

impl<'a> From<&'a Loss> for Lost<'a> {
    fn from(loss: &'a Loss) -> Self {
        Self {
            store: loss.store(),
            scope: loss.scope(),
            key: loss.key(),
            versions: loss.versions().map(|all| Versions { first: *all.start(), last: *all.end() }),
            current: loss.is_current(),
        }
    }
}
