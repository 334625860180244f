//! The one loop that times every engine.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// How many operations wait for the disk at once.
pub const IN_FLIGHT: usize = 64;

/// An operation that has been queued.
pub trait Ticket {
    /// Blocks until the operation is durable.
    fn wait(self) -> Result<()>;
}

/// One that was done at once.
impl Ticket for () {
    fn wait(self) -> Result<()> {
        Ok(())
    }
}

impl<T: Ticket> Ticket for Result<T> {
    fn wait(self) -> Result<()> {
        self?.wait()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub operations: usize,
    pub ops_per_s: f64,
    /// From the start of an operation until the driver sees that it is durable.
    pub p99: Duration,
}

/// Submits each operation, first waiting for the oldest whenever `in_flight` are outstanding.
pub fn drive<O, T: Ticket>(
    in_flight: usize,
    operations: impl ExactSizeIterator<Item = O>,
    mut submit: impl FnMut(O) -> Result<T>,
) -> Result<Timing> {
    let count = operations.len();
    ensure!(count > 0, "there is nothing to time");
    let mut latencies = Vec::with_capacity(count);
    let mut finish = |(submitted, ticket): (Instant, T)| {
        ticket.wait().map(|()| latencies.push(submitted.elapsed()))
    };
    let mut window = VecDeque::with_capacity(in_flight);

    let start = Instant::now();
    for operation in operations {
        if window.len() == in_flight
            && let Some(oldest) = window.pop_front()
        {
            finish(oldest)?;
        }
        window.push_back((Instant::now(), submit(operation)?));
    }
    window.into_iter().try_for_each(finish)?;
    let elapsed = start.elapsed();

    latencies.sort_unstable();
    Ok(Timing {
        operations: count,
        ops_per_s: count as f64 / elapsed.as_secs_f64(),
        p99: latencies[count * 99 / 100],
    })
}
