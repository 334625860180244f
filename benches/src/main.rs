//! playervault beside other embedded stores, on the same work in the same run.
//!
//! - [`records`]: what is saved, and how it changes between saves.
//! - [`engines`]: one adapter per store. A new peer is a file there and a line in its list.
//! - [`workloads`]: the rows. A new one is a file there and a line in its table.
//! - [`scale`]: the rows that have no peers.
//! - [`measure`]: the timed loop, and the repeats that turn runs into medians.
//! - [`report`]: the table, or JSON lines.

mod engines;
mod measure;
mod options;
mod records;
mod report;
mod scale;
mod workloads;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use crate::engines::Field;
use crate::options::Options;

fn main() -> Result<()> {
    let options = Options::parse();
    if let Some(folder) = &options.own {
        return engines::own(folder);
    }
    if !options.fill.is_empty() {
        return scale::fill_until_killed(&options.fill);
    }
    let names =
        workloads::ROWS.iter().map(|row| row.name).chain(scale::ROWS.iter().map(|row| row.name));
    let names: Vec<_> = names.collect();
    ensure!(
        names.iter().any(|name| options.selects(name)),
        "the filter matches none of the workloads: {}",
        names.join(", ")
    );

    let is_due = |name, field: Field| {
        let left_out = |why: &_| eprintln!("{name} is left out: {why}");
        options.selects(name) && field.check().inspect_err(left_out).is_ok()
    };
    for row in workloads::ROWS.iter().filter(|row| is_due(row.name, row.field)) {
        let outcome = row.run(&options).context(row.name)?;
        if options.json {
            report::print_json(&outcome)?;
        } else {
            report::print_table(&outcome)?;
        }
    }
    for row in scale::ROWS.iter().filter(|row| is_due(row.name, row.field)) {
        let figures = row.run(&options).context(row.name)?;
        let print = if options.json { report::print_json_figures } else { report::print_figures };
        print(row.name, &figures)?;
    }
    Ok(())
}
