//! A small collection of the vault's own, kept whole in one plain entry. An empty one has no entry.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Storage;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Address;

impl Storage {
    /// An error calls it "the list of `what`".
    pub(crate) async fn read_list<List: Default + DeserializeOwned>(
        &self,
        address: &Address,
        what: &str,
    ) -> Result<List> {
        decode(self.read_entry(address).await?.as_ref().map(|entry| &entry.value[..]), what)
    }

    /// `change` runs again if another writer came first. Nothing is written if it fails or changes nothing.
    pub(crate) fn change_list<List: Default + PartialEq + Serialize + DeserializeOwned, T>(
        &self,
        address: &Address,
        what: &'static str,
        mut change: impl FnMut(&mut List) -> Result<T>,
    ) -> impl Future<Output = Result<T>> {
        self.rewrite_entry(address, move |stored| {
            let mut list = decode(stored, what)?;
            let output = change(&mut list)?;
            Ok((output, (list != List::default()).then_some(list)))
        })
    }
}

fn decode<List: Default + DeserializeOwned>(stored: Option<&[u8]>, what: &str) -> Result<List> {
    stored.map_or_else(|| Ok(List::default()), rmp_serde::from_slice).map_err(|error| {
        Error::new(ErrorKind::Corrupt, format_args!("the list of {what} is damaged: {error}"))
    })
}
