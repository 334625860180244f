//! What one request costs its key, charged as the work is done and whether or not an answer is sent.

use std::sync::Arc;
use std::time::Instant;

use playervault::Record;

use super::Caller;
use super::allowance::BYTES_OF_A_REQUEST;
use crate::server::http::Refusal;

/// So 1,024 keys, versions or receipts that are looked through cost as much as a request.
const BYTES_OF_A_ROW: u64 = 64;

/// An error means that the key is over its limit, and that the request must end.
pub struct Tab {
    caller: Arc<Caller>,
    bytes: u64,
}

impl Tab {
    /// For a request that has been charged for `body` already.
    pub fn after(body: &[u8], caller: &Arc<Caller>) -> Self {
        Self { caller: caller.clone(), bytes: body.len() as u64 }
    }

    pub fn add_bytes(&mut self, bytes: u64) -> Result<(), Refusal> {
        let paid = self.bytes / BYTES_OF_A_REQUEST;
        self.bytes += bytes;
        match self.bytes / BYTES_OF_A_REQUEST - paid {
            0 => Ok(()),
            cost => self.caller.allowance.lock().go_on(paid, cost, Instant::now()),
        }
    }

    pub fn add_rows(&mut self, rows: usize) -> Result<(), Refusal> {
        self.add_bytes(rows as u64 * BYTES_OF_A_ROW)
    }

    pub fn add_record(&mut self, record: Option<&Record>) -> Result<(), Refusal> {
        self.add_bytes(record.map_or(0, |record| record.info.size()))
    }
}
