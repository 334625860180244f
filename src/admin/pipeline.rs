//! Goes through more keys than fit in memory, without a round trip for each.

use std::collections::VecDeque;
use std::iter;

use crate::error::Result;
use crate::store::{Page, Paging, Pending};

/// Enough for writes to share their syncs.
pub(super) const MAX_REQUESTS: usize = 512;
const MAX_BYTES: u64 = 32 << 20;

/// Every page of a listing, from `first` on. Each is fetched when it is asked for, and an error
/// ends the listing.
pub fn pages<T>(
    first: Paging,
    mut fetch: impl FnMut(Paging) -> Pending<Page<T>>,
) -> impl Iterator<Item = Result<Vec<T>>> {
    let mut next = Some(first);
    iter::from_fn(move || {
        Some(fetch(next.take()?).wait().map(|page| {
            next = page.next;
            page.items
        }))
    })
}

/// A page's items, or its error.
pub(super) fn items<T>(page: Result<Vec<T>>) -> Vec<Result<T>> {
    page.map_or_else(|error| vec![Err(error)], |items| items.into_iter().map(Ok).collect())
}

/// A request that is under way, and the memory that it holds.
pub(super) struct InFlight<T> {
    pub(super) request: Pending<T>,
    pub(super) bytes: u64,
}

/// The results of `requests`, in order. It draws ahead of its reader, within bounds.
pub(super) fn pipelined<T>(
    requests: impl Iterator<Item = Result<InFlight<T>>>,
) -> impl Iterator<Item = Result<T>> {
    pipelined_within(MAX_REQUESTS, requests)
}

pub(super) fn pipelined_within<T>(
    most: usize,
    requests: impl Iterator<Item = Result<InFlight<T>>>,
) -> impl Iterator<Item = Result<T>> {
    let mut requests = requests.fuse();
    let (mut window, mut bytes) = (VecDeque::new(), 0);
    iter::from_fn(move || {
        // In bursts, or the vault's thread would be woken for each request.
        let draws = window.len() <= most / 2;
        while draws && window.len() < most && bytes < MAX_BYTES {
            let Some(next) = requests.next() else { break };
            let next =
                next.unwrap_or_else(|error| InFlight { request: Pending::failed(error), bytes: 0 });
            bytes += next.bytes;
            window.push_back(next);
        }
        let oldest = window.pop_front()?;
        bytes -= oldest.bytes;
        Some(oldest.request.wait())
    })
}
