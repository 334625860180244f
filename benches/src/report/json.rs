//! One JSON object a line, for scripts.

use std::io::{self, Write};

use anyhow::Result;
use serde_json::json;

use crate::workloads::Outcome;

pub fn print_json(outcome: &Outcome) -> Result<()> {
    let mut out = io::stdout().lock();
    for summary in &outcome.engines {
        let metrics = [
            ("ops_per_s", json!(summary.ops_per_s.round())),
            ("p99_us", json!(summary.p99.as_micros())),
            ("disk_bytes", json!(summary.disk_bytes)),
            ("operations", json!(summary.operations)),
            ("runs", json!(summary.runs)),
        ];
        for (metric, value) in metrics {
            let line = json!({
                "workload": outcome.workload,
                "engine": summary.engine,
                "metric": metric,
                "value": value,
            });
            writeln!(out, "{line}")?;
        }
    }
    Ok(())
}
