//! Goes through a span of plain entries a step at a time, and lets other requests run between steps.

use tokio::task::yield_now;

use super::Storage;
use crate::backend::{STEP, Span, Step};
use crate::error::Result;
use crate::record::Address;

/// What is left of the span.
pub(crate) struct Walk(Option<Span>);

impl Walk {
    /// All of `span`, whatever its limit.
    pub(crate) fn through(span: Span) -> Self {
        Self(Some(Span { limit: STEP, ..span }))
    }

    /// The addresses of the next step, which may have none, or `None` after the last.
    pub(crate) async fn next(&mut self, storage: &Storage) -> Result<Option<Vec<Address>>> {
        let Some(mut span) = self.0.take() else { return Ok(None) };
        let Step { found, stopped_at } =
            storage.query(|backend| backend.list_entries(&span)).await?;
        if let Some(last) = stopped_at {
            span.skip_through(&last);
            self.0 = Some(span);
            yield_now().await;
        }
        Ok(Some(found))
    }
}
