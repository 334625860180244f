//! The log of changes that leave no version to name the API key in.
//!
//! Each is logged before it begins, as neither the client nor the process may be there at its end.

use playervault::AdminNote;

use super::http::Refusal;

/// `deed` goes on from "asked to".
pub fn logged<T>(
    note: &AdminNote,
    deed: &str,
    change: impl FnOnce() -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    announce(note, deed);
    change().inspect_err(|error| report(note, deed, error))
}

/// As [`logged`], in a task that outlasts the request.
pub async fn logged_task<T: Send + 'static>(
    note: AdminNote,
    deed: String,
    change: impl Future<Output = Result<T, Refusal>> + Send + 'static,
) -> Result<T, Refusal> {
    announce(&note, &deed);
    tokio::spawn(async move { change.await.inspect_err(|error| report(&note, &deed, error)) })
        .await?
}

fn announce(note: &AdminNote, deed: &str) {
    tracing::info!(by = note.actor, reason = note.reason.as_deref(), "asked to {deed}");
}

fn report(note: &AdminNote, deed: &str, error: &Refusal) {
    tracing::warn!(by = note.actor, %error, "could not {deed}");
}
