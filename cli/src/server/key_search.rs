//! A page of keys, charged by how many were looked through.
//!
//! The library would skip removed keys, and those without the prefix in every scope, by itself. That can be
//! a whole store in one request, which nobody could count or stop.

use playervault::{KeyQuery, ListedKey, Paging, Store};

use super::access::Tab;
use super::http::Refusal;

const KEYS_AT_ONCE: usize = 1024;

pub struct KeySearch<'a> {
    pub prefix: &'a str,
    pub with_deleted: bool,
    pub in_all_scopes: bool,
}

impl KeySearch<'_> {
    /// Up to `size` keys from the place of `from`, and the next page. Only the last is not full.
    pub async fn page(
        &self,
        store: &Store,
        from: Paging,
        size: usize,
        tab: &mut Tab,
    ) -> Result<(Vec<ListedKey>, Option<Paging>), Refusal> {
        let all = match self.in_all_scopes {
            true => KeyQuery::default().in_all_scopes().with_deleted(),
            false => KeyQuery::prefix(self.prefix).with_deleted(),
        };
        let (mut found, mut from, mut step) = (Vec::new(), from, size);
        loop {
            let paging = from.cursor().map_or(Paging::first(step), |at| Paging::resume(at, step));
            let batch = store.list_keys(all.clone(), paging).await?;
            tab.add_rows(batch.items.len())?;
            // There is a cursor only for the end of a batch, so one with too many is fetched shorter.
            let mut wanted = (0..batch.items.len()).filter(|at| self.wants(&batch.items[*at]));
            if let Some(first_too_many) = wanted.nth(size - found.len()) {
                step = first_too_many;
                continue;
            }
            found.extend(batch.items.into_iter().filter(|key| self.wants(key)));
            match batch.next {
                Some(next) if found.len() < size => (from, step) = (next, KEYS_AT_ONCE),
                next => return Ok((found, next)),
            }
        }
    }

    fn wants(&self, listed: &ListedKey) -> bool {
        listed.key.starts_with(self.prefix) && (self.with_deleted || !listed.info.is_deleted())
    }
}
