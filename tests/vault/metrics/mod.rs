//! What a vault says of itself, and of the others on its storage.

mod counts;
mod reports;

use playervault::{Metrics, Operation};

use crate::support::ErrorKind;

/// How many succeeded, and how the others failed.
fn outcomes(metrics: &Metrics, operation: Operation) -> (u64, Vec<(ErrorKind, u64)>) {
    let requests = metrics.requests.iter().find(|requests| requests.operation == operation);
    requests.map_or_else(Default::default, |of| (of.succeeded, of.failed.clone()))
}
