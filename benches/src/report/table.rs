//! A Markdown table per workload, for people.

use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};

use crate::measure::Summary;
use crate::scale::Figure;
use crate::workloads::Outcome;

pub fn print_table(outcome: &Outcome) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header(["engine", "ops/s", "p99 ms", "disk MB", "memory MB", "ops a run", "runs"]);
    for summary in &outcome.engines {
        table.add_row([
            summary.engine.to_owned(),
            format!("{:.0}", summary.ops_per_s),
            format!("{:.2}", summary.p99.as_secs_f64() * 1e3),
            format!("{:.1}", summary.disk_bytes as f64 / 1e6),
            format!("{:.0}", summary.peak_memory_bytes as f64 / 1e6),
            summary.operations.to_string(),
            summary.runs.to_string(),
        ]);
    }
    if let Some(ratios) = ratios(&outcome.engines) {
        table.add_row(ratios);
    }
    for column in table.column_iter_mut().skip(1) {
        column.set_cell_alignment(CellAlignment::Right);
    }

    let Outcome { workload, record_bytes, lz4_ratio, .. } = outcome;
    writeln!(
        io::stdout(),
        "\n{workload}: records of {record_bytes} bytes, {lz4_ratio:.2} of that under lz4\n\n{table}\n"
    )?;
    Ok(())
}

pub fn print_figures(workload: &str, figures: &[Figure]) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header(["engine", "metric", "value"]);
    for Figure { engine, metric, value } in figures {
        let decimals = if *value < 100.0 { 2 } else { 0 };
        table.add_row([*engine, metric.as_str(), &format!("{value:.decimals$}")]);
    }
    Ok(writeln!(io::stdout(), "\n{workload}\n\n{table}\n")?)
}

/// The first engine's figures over the best of the others', column by column.
fn ratios(engines: &[Summary]) -> Option<[String; 4]> {
    let (ours, others) = engines.split_first()?;
    let peers = || others.iter().filter(|other| other.is_peer);
    let ops_per_s = peers().map(|peer| peer.ops_per_s).reduce(f64::max)?;
    let p99 = peers().map(|peer| peer.p99).min()?;
    // Sizes compare only for the same history.
    let disk = peers()
        .filter(|peer| peer.operations == ours.operations)
        .map(|peer| peer.disk_bytes)
        .min()
        .map(|bytes| format!("{:.3}x", ours.disk_bytes as f64 / bytes as f64));
    Some([
        "first / best peer".to_owned(),
        format!("{:.2}x", ours.ops_per_s / ops_per_s),
        format!("{:.2}x", ours.p99.div_duration_f64(p99)),
        disk.unwrap_or_default(),
    ])
}
