//! One JSON object a line, for scripts.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};

use crate::scale::Figure;
use crate::workloads::Outcome;

pub fn print_json(outcome: &Outcome) -> Result<()> {
    for summary in &outcome.engines {
        let metrics = [
            ("ops_per_s", json!(summary.ops_per_s.round())),
            ("p99_us", json!(summary.p99.as_micros())),
            ("disk_bytes", json!(summary.disk_bytes)),
            ("peak_memory_bytes", json!(summary.peak_memory_bytes)),
            ("operations", json!(summary.operations)),
            ("runs", json!(summary.runs)),
        ];
        for (metric, value) in metrics {
            print(outcome.workload, summary.engine, metric, value)?;
        }
    }
    Ok(())
}

pub fn print_json_figures(workload: &str, figures: &[Figure]) -> Result<()> {
    figures
        .iter()
        .try_for_each(|figure| print(workload, figure.engine, &figure.metric, json!(figure.value)))
}

fn print(workload: &str, engine: &str, metric: &str, value: Value) -> Result<()> {
    let line = json!({ "workload": workload, "engine": engine, "metric": metric, "value": value });
    Ok(writeln!(io::stdout(), "{line}")?)
}
