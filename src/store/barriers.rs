//! Raises, changes and lifts barriers.

use std::sync::Arc;

use uuid::Uuid;

use super::requests::{Class, Client, Storage};
use crate::error::Result;
use crate::host::Time;
use crate::record::{Barrier, Barriers, Origin, superseded};

impl Storage {
    /// For the commits of the job that raised `barrier`. Their versions are later than `after`.
    pub(crate) fn behind(client: &Arc<Client>, barrier: Uuid, after: Time) -> Self {
        let mut storage = Self::new(client.clone(), Class::Normal);
        storage.origin = Origin::Job { barrier, after };
        storage
    }

    /// Those that stand.
    pub(crate) async fn barriers(&self) -> Result<Vec<Barrier>> {
        let entry = self.read_entry(&Barriers::address()).await?;
        self.standing(entry.as_ref().map(|entry| &entry.value[..]))
    }

    /// When this returns, every commit that the new barriers refuse is either visible or refused.
    /// `change` may run again.
    pub(crate) async fn change_barriers<T>(
        &self,
        mut change: impl FnMut(&mut Vec<Barrier>) -> Result<T>,
    ) -> Result<T> {
        self.rewrite_entry(&Barriers::address(), |stored| {
            let mut barriers = self.standing(stored)?;
            let output = change(&mut barriers)?;
            Ok((output, (!barriers.is_empty()).then_some(Barriers(barriers))))
        })
        .await
    }

    /// Fails if another run has taken the job over.
    pub(crate) async fn change_barrier(
        &self,
        id: Uuid,
        change: impl Fn(&mut Barrier),
    ) -> Result<()> {
        self.change_barriers(|barriers| {
            barriers.iter_mut().find(|barrier| barrier.id == id).map(&change).ok_or_else(superseded)
        })
        .await
    }

    pub(crate) async fn lift_barrier(&self, id: Uuid) -> Result<()> {
        self.change_barriers(|barriers| {
            barriers.retain(|barrier| barrier.id != id);
            Ok(())
        })
        .await
    }

    fn standing(&self, stored: Option<&[u8]>) -> Result<Vec<Barrier>> {
        let (Barriers(mut barriers), now) = (Barriers::decode(stored)?, self.client.backend.now());
        barriers.retain(|barrier| barrier.stands(now));
        Ok(barriers)
    }
}
