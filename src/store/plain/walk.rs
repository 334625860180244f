//! Lists and counts entries a step at a time, and lets other requests run between steps.

use tokio::task::yield_now;

use crate::backend::{Direction, STEP, Span, Step};
use crate::error::Result;
use crate::record::Address;
use crate::store::requests::Storage;
use crate::store::{Page, Paging};

/// `paging` sets the limit of `span`. Its cursor must be one from within `prefix`.
pub(super) async fn page(
    storage: &Storage,
    prefix: &Address,
    mut span: Span,
    paging: &Paging,
) -> Result<Page<Address>> {
    let (scan, mut listed) = (paging.scan(prefix.as_str())?, Vec::new());
    scan.after.iter().for_each(|after| span.skip_through(after));
    loop {
        span.limit = scan.limit - listed.len();
        let Step { found, stopped_at } =
            storage.query(|backend| backend.list_entries(&span)).await?;
        listed.extend(found);
        match stopped_at {
            Some(last) if listed.len() < scan.limit => span.skip_through(&last),
            _ => return Ok(paging.page(listed, |address| address.as_str().to_owned())),
        }
        yield_now().await;
    }
}

/// Counts all of `span`, whatever its limit.
pub(super) async fn count(storage: &Storage, span: Span) -> Result<u64> {
    let (mut span, mut count) = (Span { limit: STEP, direction: Direction::Forwards, ..span }, 0);
    loop {
        let Step { found, stopped_at } =
            storage.query(|backend| backend.count_entries(&span)).await?;
        count += found;
        let Some(last) = stopped_at else { return Ok(count) };
        span.skip_through(&last);
        yield_now().await;
    }
}
