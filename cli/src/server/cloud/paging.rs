//! Page sizes and tokens. A token is the library's cursor, and a checksum of the listing that it is for.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use playervault::{ListedKey, Page, Paging, Store};
use sha2::{Digest, Sha256};

use super::call::Call;
use crate::server::http::{Code, Refusal};
use crate::server::key_search::KeySearch;

/// How one listing is paged.
pub struct Pager {
    size_parameter: &'static str,
    token_parameters: &'static [&'static str],
    default_size: usize,
    max_size: usize,
}

impl Pager {
    pub const ORDERED_V1: Self = Self {
        size_parameter: "max_page_size",
        token_parameters: &["page_token"],
        ..Self::v2(100)
    };

    pub const fn v1(default_size: usize) -> Self {
        Self {
            size_parameter: "limit",
            token_parameters: &["cursor"],
            default_size,
            max_size: 1000,
        }
    }

    pub const fn v2(max_size: usize) -> Self {
        // rblx-open-cloud pages through revisions with the second.
        let token_parameters = &["pageToken", "nextPageToken"];
        Self { size_parameter: "maxPageSize", token_parameters, default_size: 10, max_size }
    }

    pub fn paging(&self, call: &Call) -> Result<Paging, Refusal> {
        let size = self.size(call)?;
        let Some(token) = self.token_parameters.iter().find_map(|name| call.query.text(name))
        else {
            return Ok(Paging::first(size));
        };
        let cursor = token.strip_suffix(&self.checksum(call)).ok_or_else(|| {
            let message = "the page token is not from a listing with these parameters";
            Refusal::invalid(Code::InvalidCursor, message)
        })?;
        Ok(Paging::resume(cursor, size))
    }

    /// Empty after the last page.
    pub fn next_token<T>(&self, call: &Call, page: &Page<T>) -> String {
        self.token(call, page.next.as_ref())
    }

    /// A page of keys, and the token of the next.
    pub async fn keys(
        &self,
        call: &Call,
        store: &Store,
        search: KeySearch<'_>,
    ) -> Result<(Vec<ListedKey>, String), Refusal> {
        let (from, size) = (self.paging(call)?, self.size(call)?);
        let (keys, next) = search.page(store, from, size, &mut call.tab()).await?;
        Ok((keys, self.token(call, next.as_ref())))
    }

    fn size(&self, call: &Call) -> Result<usize, Refusal> {
        let size = call.query.integer::<usize>(self.size_parameter)?.filter(|size| *size > 0);
        Ok(size.unwrap_or(self.default_size).min(self.max_size))
    }

    fn token(&self, call: &Call, next: Option<&Paging>) -> String {
        let cursor = next.and_then(Paging::cursor);
        cursor.map_or_else(String::new, |cursor| format!("{cursor}{}", self.checksum(call)))
    }

    fn checksum(&self, call: &Call) -> String {
        let own = || self.token_parameters.iter().chain([&self.size_parameter]);
        let is_of_listing =
            |(name, _): &(&str, _)| own().all(|own| !own.eq_ignore_ascii_case(name));
        let mut listing = Vec::from_iter(call.query.pairs().filter(is_of_listing));
        listing.sort_unstable();
        URL_SAFE_NO_PAD.encode(&Sha256::digest(format!("{}{listing:?}", call.uri.path()))[..6])
    }
}
