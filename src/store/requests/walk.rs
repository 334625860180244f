//! Goes through plain entries a step at a time, and lets other requests run between steps.

use tokio::task::yield_now;

use super::Storage;
use crate::backend::{PlainEntry, STEP, Scan, Span, Step};
use crate::error::Result;
use crate::record::{Address, Reserved};

const SCAN_PAGE: usize = 1024;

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

/// All the entries of a reserved store, with their values.
pub(crate) struct EntryScan {
    scan: Scan,
    page: std::vec::IntoIter<(Address, PlainEntry)>,
}

impl EntryScan {
    pub(crate) fn of(store: Reserved) -> Self {
        Self { scan: Scan::of(store, SCAN_PAGE), page: Vec::new().into_iter() }
    }

    pub(crate) async fn next(
        &mut self,
        storage: &Storage,
    ) -> Result<Option<(Address, PlainEntry)>> {
        if self.page.len() == 0 {
            yield_now().await;
            self.page =
                storage.query(|backend| backend.scan_entries(&self.scan)).await?.into_iter();
        }
        Ok(self
            .page
            .next()
            .inspect(|(address, _)| self.scan.after = Some(address.as_str().to_owned())))
    }
}
