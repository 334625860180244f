//! What could not be saved, in a form that can be imported later.

use std::fmt;
use std::io;
use std::sync::Arc;

use serde::Serialize;

use crate::error::Error;
use crate::value::Document;

/// A session's last data, which did not reach storage.
///
/// As JSON it is a line for `playervault import`.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Unsaved {
    /// The store that it belongs in.
    pub store: String,
    /// Its key.
    pub key: String,
    /// The whole value.
    pub value: Document,
    /// The schema number of `value`.
    pub schema: u32,
    /// The session's last save, or 0 if the key had none. Importing goes back to that version's
    /// purchases, so that any granted since then are delivered again.
    pub base_version: u64,
    /// Receipts whose goods are in `value` but not in the last save. Importing marks them as
    /// delivered, so that they do not come twice.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub delivered: Vec<String>,
    /// Why it was not saved.
    #[serde(skip)]
    pub error: Error,
}

// Without the value, which can be megabytes of a player's private data.
impl fmt::Debug for Unsaved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { store, key, error, .. } = self;
        f.debug_struct("Unsaved")
            .field("store", store)
            .field("key", key)
            .field("error", error)
            .finish_non_exhaustive()
    }
}

/// A shutdown that left something undone.
#[derive(Clone)]
pub struct ShutdownError {
    unsaved: Arc<[Unsaved]>,
    message: String,
}

impl ShutdownError {
    pub(super) fn unless_complete(
        reports: Vec<Result<Unsaved, Error>>,
        unfinished: usize,
    ) -> Result<(), Self> {
        if reports.is_empty() && unfinished == 0 {
            return Ok(());
        }
        let out_of_reach: Vec<_> =
            reports.iter().filter_map(|report| report.as_ref().err().cloned()).collect();
        let mut unsaved: Vec<_> = reports.into_iter().flatten().collect();
        unsaved.sort_by(|a, b| (&a.store, &a.key).cmp(&(&b.store, &b.key)));
        let mut message = format!(
            "shutdown left {} players unsaved and {unfinished} requests unfinished",
            unsaved.len() + out_of_reach.len()
        );
        for error in out_of_reach.iter().chain(unsaved.iter().take(3).map(|record| &record.error)) {
            message += &format!("; {error}");
        }
        Err(Self { unsaved: unsaved.into(), message })
    }

    /// The players who were not saved. One whose data a callback still had is only named in the
    /// message.
    pub fn unsaved(&self) -> &[Unsaved] {
        &self.unsaved
    }

    /// Writes what is unsaved in `store` as JSON Lines, for `playervault import STORE FILE`.
    pub fn write_unsaved(&self, store: &str, mut out: impl io::Write) -> io::Result<()> {
        for record in self.unsaved.iter().filter(|record| record.store == store) {
            serde_json::to_writer(&mut out, record)?;
            out.write_all(b"\n")?;
        }
        out.flush()
    }
}

impl From<Error> for ShutdownError {
    fn from(error: Error) -> Self {
        Self { unsaved: Arc::default(), message: error.to_string() }
    }
}

impl fmt::Display for ShutdownError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for ShutdownError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ShutdownError {}
