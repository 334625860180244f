//! Listings come in pages.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::backend::Scan;
use crate::error::{Error, Result};

/// Far more than the longest address takes.
const MAX_CURSOR_BYTES: usize = 64 << 10;
const MAX_PAGE: usize = 10_000;

/// Which page of a listing to fetch. The default is the first 100 items.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paging {
    size: usize,
    cursor: Option<String>,
}

/// Some items of a listing.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Page<T> {
    /// In the listing's order. Only the last page is not full.
    pub items: Vec<T>,
    /// Pass this, with the same query, for the next page. `None` on the last.
    pub next: Option<Paging>,
}

impl Default for Paging {
    fn default() -> Self {
        Self::first(100)
    }
}

impl Paging {
    /// The first page, of up to `size` items: 1 to 10,000.
    pub fn first(size: usize) -> Self {
        Self { size, cursor: None }
    }

    /// The page that an earlier [`cursor`](Self::cursor) names.
    pub fn resume(cursor: impl Into<String>, size: usize) -> Self {
        Self { size, cursor: Some(cursor.into()) }
    }

    /// This page's place as URL-safe text, or `None` for the first page.
    pub fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }

    /// How many items to fetch: one more than fit, to tell whether another page follows.
    pub(crate) fn fetch_limit(&self) -> Result<usize> {
        if !(1..=MAX_PAGE).contains(&self.size) {
            return Err(Error::invalid(format_args!(
                "a page holds 1 to {MAX_PAGE} items, not {}",
                self.size
            )));
        }
        Ok(self.size + 1)
    }

    /// The place of the last item before this page.
    pub(crate) fn after<T: std::str::FromStr>(&self) -> Result<Option<T>> {
        let parse = |cursor: &String| {
            let cursor = Some(cursor).filter(|cursor| cursor.len() <= MAX_CURSOR_BYTES)?;
            String::from_utf8(URL_SAFE_NO_PAD.decode(cursor).ok()?).ok()?.parse().ok()
        };
        self.cursor.as_ref().map(|cursor| parse(cursor).ok_or_else(foreign_cursor)).transpose()
    }

    /// The scan that fetches this page of the names that start with `prefix`.
    pub(crate) fn scan(&self, prefix: &str) -> Result<Scan> {
        let after: Option<String> = self.after()?;
        if after.as_ref().is_some_and(|after| !after.starts_with(prefix)) {
            return Err(foreign_cursor());
        }
        Ok(Scan { prefix: prefix.to_owned(), after, limit: self.fetch_limit()? })
    }

    /// Cuts `fetched` to this page. `place` gives what [`after`](Self::after) later returns.
    pub(crate) fn page<T>(&self, mut fetched: Vec<T>, place: impl Fn(&T) -> String) -> Page<T> {
        let has_more = fetched.len() > self.size;
        fetched.truncate(self.size);
        let next = fetched
            .last()
            .filter(|_| has_more)
            .map(|last| Self::resume(URL_SAFE_NO_PAD.encode(place(last)), self.size));
        Page { items: fetched, next }
    }
}

fn foreign_cursor() -> Error {
    Error::invalid("the cursor is not from this listing")
}

impl<T> Page<T> {
    pub(crate) fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next: self.next }
    }
}
