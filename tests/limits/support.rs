use std::fmt::Debug;

use playervault::{Error, ErrorKind, Limits, Vault};
use tempfile::TempDir;

pub const LIMIT: usize = 64 << 10;
/// The size of input that is far past the limit.
pub const HUGE: usize = 100 * LIMIT;
/// Room for an error and a few small buffers, but for no copy of the input.
pub const LITTLE: usize = 32 << 10;

pub fn limits() -> Limits {
    Limits::default().with_value_bytes(LIMIT)
}

pub fn open_vault() -> (TempDir, Vault) {
    let directory = tempfile::tempdir().unwrap();
    let vault = Vault::builder().limits(limits()).open(&directory).unwrap();
    (directory, vault)
}

/// `call` is refused with a short message that gives `cause`, and this thread never holds more
/// than `most_bytes` for it. `--nocapture` shows the figures.
#[track_caller]
pub fn assert_refused<T: Debug>(
    cause: &str,
    most_bytes: usize,
    call: impl FnOnce() -> Result<T, Error>,
) {
    let (mut outcome, start) = (None, std::time::Instant::now());
    let peak = allocation_counter::measure(|| outcome = Some(call())).bytes_max;
    let place = std::panic::Location::caller();
    println!("{place}: {peak} bytes, {:.1?}", start.elapsed());

    let error = outcome.unwrap().unwrap_err();
    let message = error.to_string();
    assert!(message.len() < 2000, "the message takes {} bytes", message.len());
    assert!(error.kind() == ErrorKind::InvalidInput && message.contains(cause), "{error:?}");
    assert!(peak <= most_bytes as u64, "it took {peak} bytes: {message}");
}
