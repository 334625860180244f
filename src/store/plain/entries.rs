//! One named store's entries in a reserved store: what ordered and temporary stores share.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use parking_lot::Mutex;

use super::walk;
use crate::backend::{Direction, Span, Write};
use crate::error::Result;
use crate::record::{Address, Reserved};
use crate::store::requests::{Class, Client, Keys, Turn};
use crate::store::{Operation, Page, Paging, Pending, Store};

#[derive(Clone, Debug)]
pub(super) struct Entries {
    /// The data store of the same name and scope, which checks names. Its keys are not used.
    pub(super) names: Store,
    pub(super) home: Reserved,
}

impl Entries {
    pub(super) fn in_scope(&self, scope: &str) -> Result<Self> {
        Ok(Self { names: self.names.in_scope(scope)?, home: self.home })
    }

    pub(super) fn client(&self) -> &Arc<Client> {
        self.names.client()
    }

    /// The address in `home` of `rest`, within this store and scope.
    pub(super) fn address_in(&self, home: Reserved, rest: &str) -> Address {
        home.address(Address::new(self.names.name(), self.names.scope(), rest).as_str())
    }

    pub(super) fn address(&self, key: &str) -> Result<Address> {
        Ok(self.home.address(self.names.address(key)?.as_str()))
    }

    /// Queues `work` for `key`, and names the key in its error.
    pub(super) fn on_key<T, Work>(
        &self,
        operation: Operation,
        key: &str,
        work: impl FnOnce(Turn, Address) -> Work + Send + 'static,
    ) -> Pending<T>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T>> + Send,
    {
        self.names.on_address(Some(operation), self.address(key), work)
    }

    pub(super) fn get<T: Send + 'static>(
        &self,
        key: &str,
        decode: fn(Bytes) -> Result<T>,
    ) -> Pending<Option<T>> {
        self.on_key(Operation::Get, key, move |turn, address| async move {
            turn.read_entry(&address).await?.map(|entry| decode(entry.value)).transpose()
        })
    }

    /// As [`plan_on_entry`](crate::store::requests::Storage::plan_on_entry), with `plan` as a callback.
    pub(super) fn rewrite<T: Send + 'static>(
        &self,
        key: &str,
        plan: impl FnMut(&Address, Option<Bytes>) -> Result<(T, Vec<Write>)> + Send + 'static,
    ) -> Pending<T> {
        self.on_key(Operation::Update, key, |turn, address| async move {
            let (plan, executor) = (Arc::new(Mutex::new(plan)), &turn.client.executor);
            let call = |old| {
                let (plan, address) = (plan.clone(), address.clone());
                executor
                    .callback("the transform", move || plan.lock()(&address, old))
                    .map(Result::flatten)
            };
            turn.plan_on_entry(&address, call).await
        })
    }

    /// A page of `span`, whose addresses all start with `prefix`.
    pub(super) fn list<T: Send + 'static>(
        &self,
        prefix: Address,
        span: Span,
        paging: Paging,
        present: impl Fn(&Address) -> Result<T> + Send + 'static,
    ) -> Pending<Page<T>> {
        self.client().counted_request(
            Operation::List,
            Keys::new(),
            Class::Normal,
            |turn| async move {
                let Page { items, next } = walk::page(&turn, &prefix, span, &paging).await?;
                Ok(Page { items: items.iter().map(present).collect::<Result<_>>()?, next })
            },
        )
    }

    pub(super) fn list_keys(&self, prefix: &str, paging: Paging) -> Pending<Page<String>> {
        let prefix = self.address_in(self.home, prefix);
        let span = Span::of_prefix(prefix.as_str(), Direction::Forwards, 0);
        self.list(prefix, span, paging, |address| Ok(within_scope(address)))
    }
}

/// The `rest` from which [`Entries::address_in`] made `address`.
pub(super) fn within_scope(address: &Address) -> String {
    Address::from_text(address.key()).key().to_owned()
}

/// The address in `home` of `rest`, within the same store and scope as `address`.
pub(super) fn beside(address: &Address, home: Reserved, rest: &str) -> Address {
    let named = Address::from_text(address.key());
    home.address(Address::new(named.store(), named.scope(), rest).as_str())
}
