//! Records who erased when, and not whom.

use serde::{Deserialize, Serialize};

use crate::backend::{Scan, Write};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{AdminNote, Reserved};
use crate::store::requests::{Class, Keys, Storage};
use crate::store::{Page, Paging, Pending, Vault};

/// An erasure that has been carried out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PastErasure {
    /// When its data was gone.
    pub time: Time,
    /// How many users it was for.
    pub users: u64,
    /// Who ran it and why, if it was [signed](super::Erasure::as_admin).
    pub admin: Option<AdminNote>,
}

pub(super) async fn add(storage: &Storage, users: usize, admin: Option<AdminNote>) -> Result<()> {
    let (time, id) = (storage.client.backend.now(), storage.client.host.random.id());
    let address = Reserved::Erasures.address(&format!("{:020}\0{id}", time.unix_micros().max(0)));
    let past = PastErasure { time, users: users as u64, admin };
    let value = rmp_serde::to_vec_named(&past).map_err(Error::invalid)?;
    storage.commit(vec![Write::lasting(address, Some(value.into()))]).await.map(drop)
}

impl Vault {
    /// The erasures that have been carried out, oldest first.
    pub fn erasures(&self, paging: Paging) -> Pending<Page<PastErasure>> {
        self.client().request(Keys::new(), Class::Normal, |turn| async move {
            let scan: Scan = paging.scan(Reserved::Erasures.address("").as_str())?;
            let entries = turn.query(|backend| backend.scan_entries(&scan)).await?;
            let Page { items, next } = paging.page(entries, |(address, _)| address.as_str().into());
            let decoded = items.iter().map(|(address, entry)| {
                let damaged = |error| Error::new(ErrorKind::Corrupt, error).about(address);
                rmp_serde::from_slice(&entry.value).map_err(damaged)
            });
            Ok(Page { items: decoded.collect::<Result<_>>()?, next })
        })
    }
}
