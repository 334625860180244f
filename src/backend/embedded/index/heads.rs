//! Encoded heads in memory.

use std::collections::BTreeSet;

use crate::backend::Span;
use crate::record::Address;

/// An empty head hides an older one of a key that now holds nothing.
///
/// Every commit looks a key up and replaces its head, so that goes by hash. The order changes
/// only with a new key.
#[derive(Clone, Default)]
pub(in super::super) struct Heads {
    by_key: foldhash::HashMap<Address, Vec<u8>>,
    order: BTreeSet<Address>,
}

impl Heads {
    pub(super) fn len(&self) -> usize {
        self.by_key.len()
    }

    pub(super) fn get(&self, address: &Address) -> Option<&[u8]> {
        self.by_key.get(address).map(Vec::as_slice)
    }

    pub(super) fn set(&mut self, address: &Address, head: &[u8]) {
        if let Some(old) = self.by_key.get_mut(address) {
            head.clone_into(old);
        } else {
            self.by_key.insert(address.clone(), head.to_vec());
            self.order.insert(address.clone());
        }
    }

    pub(super) fn overlay(&mut self, newer: &Self) {
        newer.iter().for_each(|(address, head)| self.set(address, head));
    }

    /// For when there are no older heads to hide.
    pub(super) fn drop_empty(&mut self) {
        for (address, _) in self.by_key.extract_if(|_, head| head.is_empty()) {
            self.order.remove(&address);
        }
    }

    /// All heads, in order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&Address, &[u8])> {
        self.with_heads(self.order.iter())
    }

    pub(super) fn scan(&self, span: &Span) -> impl Iterator<Item = (&Address, &[u8])> {
        self.with_heads(span.take(self.order.range::<str, _>(span.bounds())))
    }

    fn with_heads<'a>(
        &'a self,
        keys: impl Iterator<Item = &'a Address>,
    ) -> impl Iterator<Item = (&'a Address, &'a [u8])> {
        keys.filter_map(|address| Some((address, self.get(address)?)))
    }
}

impl From<Vec<(Address, Vec<u8>)>> for Heads {
    fn from(heads: Vec<(Address, Vec<u8>)>) -> Self {
        let order = heads.iter().map(|(address, _)| address.clone()).collect();
        Self { by_key: heads.into_iter().collect(), order }
    }
}
