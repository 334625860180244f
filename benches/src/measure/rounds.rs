//! Interleaved repeats, so that a slow spell of the machine does not fall on one engine.

use std::time::Duration;

use anyhow::{Context, Result};

use super::disk::in_scratch_folder;
use super::{Entrant, Sample};

/// The medians of one engine's runs.
#[derive(Clone, Debug)]
pub struct Summary {
    pub engine: &'static str,
    pub is_peer: bool,
    pub runs: usize,
    /// In each run.
    pub operations: usize,
    pub ops_per_s: f64,
    pub p99: Duration,
    pub disk_bytes: u64,
    pub peak_memory_bytes: u64,
}

/// Runs the entrants in turn, `rounds` times over.
pub fn compete(workload: &str, entrants: &[Entrant], rounds: usize) -> Result<Vec<Summary>> {
    let mut samples = vec![Vec::new(); entrants.len()];
    for round in 0..rounds {
        for turn in 0..entrants.len() {
            // A different engine starts each round.
            let index = (round + turn) % entrants.len();
            let Entrant { engine, trial, .. } = &entrants[index];
            let sample = in_scratch_folder(trial).context(*engine)?;
            eprintln!("{workload}, round {}: {engine} {:.0}/s", round + 1, sample.timing.ops_per_s);
            samples[index].push(sample);
        }
    }
    Ok(entrants
        .iter()
        .zip(&samples)
        .map(|(entrant, samples)| summarize(entrant, samples))
        .collect())
}

fn summarize(&Entrant { engine, is_peer, .. }: &Entrant, samples: &[Sample]) -> Summary {
    Summary {
        engine,
        is_peer,
        runs: samples.len(),
        peak_memory_bytes: median(samples, |sample| sample.peak_memory_bytes as f64) as u64,
        operations: samples[0].timing.operations,
        ops_per_s: median(samples, |sample| sample.timing.ops_per_s),
        p99: Duration::from_secs_f64(median(samples, |sample| sample.timing.p99.as_secs_f64())),
        disk_bytes: median(samples, |sample| sample.disk_bytes as f64) as u64,
    }
}

fn median(samples: &[Sample], metric: impl Fn(&Sample) -> f64) -> f64 {
    let mut values: Vec<_> = samples.iter().map(metric).collect();
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
