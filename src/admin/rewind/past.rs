//! What lies between one key's present and an earlier moment.

use std::collections::BTreeSet;

use crate::backend::RecordState;
use crate::error::Result;
use crate::host::Time;
use crate::players::receipts::ledger;
use crate::record::{Address, At, Cause, Job, LedgerPosition, Revision, VersionInfo};
use crate::store::read_version;
use crate::store::requests::Storage;
use crate::store::restore::walk_back;

#[derive(Default)]
pub(super) struct Past {
    pub(super) revision: Revision,
    pub(super) has_value: bool,
    /// The time of the newest version.
    pub(super) updated: Time,
    /// The number and size of the version at the moment, if the key had one.
    pub(super) then: Option<(u64, Option<u32>)>,
    pub(super) has_changed: bool,
    /// Whether the version at the moment may have been thinned, so that an earlier one stands in.
    pub(super) is_inexact: bool,
    /// The number of the version that the job has made for it already.
    pub(super) done: Option<u64>,
    pub(super) partners: BTreeSet<Address>,
    pub(super) has_erased_partners: bool,
    /// The gifts that it has paid for since: whose ledger each is in, and its number there.
    pub(super) gifts: Vec<(Address, u64)>,
    /// How many entries of its ledger it has taken since.
    pub(super) deliveries: u64,
    /// Its ledger position before the job, if there are any.
    pub(super) delivered: Option<LedgerPosition>,
    /// When an earlier rewind began, if that was half done at the moment.
    pub(super) half_done_since: Option<Time>,
}

impl Past {
    /// Fails with `NotFound` if the history of `moment` has expired.
    pub(super) async fn of(
        storage: &Storage,
        address: &Address,
        state: &RecordState,
        moment: Time,
        job: Option<Job>,
        began: Option<Time>,
    ) -> Result<Self> {
        let mut past =
            Self { revision: state.revision, has_value: state.has_value(), ..Self::default() };
        let Some(latest) = state.info() else { return Ok(past) };
        let is_own = |info: &VersionInfo| job.is_some_and(|job| info.is_by(&job));
        (past.updated, past.has_changed) = (latest.time, latest.time > moment);
        past.done = is_own(latest).then_some(latest.number);

        let (mut gifts, mut next, mut delivered) = (Vec::new(), None, None);
        let visit = |info: &VersionInfo| {
            next = Some(info.number);
            // A run that this one replaces began at the same time.
            if info.job.as_ref().is_none_or(|job| Some(job.began) != began) {
                delivered.get_or_insert_with(|| info.ledger.clone());
            }
            if !is_own(info) {
                past.partners.extend(info.linked.iter().filter(|key| !key.is_erased()).cloned());
                past.has_erased_partners |= info.linked.iter().any(Address::is_erased);
                gifts.extend_from_slice(info.gifts());
                let rewind = info
                    .job
                    .as_ref()
                    .filter(|_| info.causes.contains(Cause::Restore) && info.has_partners());
                past.half_done_since = rewind
                    .map(|job| job.began)
                    .filter(|began| *began < moment)
                    .or(past.half_done_since);
            }
        };
        let then = walk_back(storage, address, latest, |info| info.time > moment, visit).await?;
        if next.is_some_and(|next| next > then.as_ref().map_or(0, |then| then.number) + 1) {
            // Only a read can tell a thinned version from an expired one.
            read_version(storage, address, At::Time(moment)).await?;
            past.is_inexact = then.as_ref().is_some_and(|then| then.time < moment);
        }
        let position =
            then.as_ref().map_or_else(LedgerPosition::default, |then| then.ledger.clone());
        past.deliveries = delivered.as_ref().map_or(0, |now| now.beyond(&position).count() as u64);
        past.delivered = delivered.filter(|_| past.deliveries > 0);
        past.then = then.map(|then| (then.number, then.size));
        for id in gifts {
            let entry = ledger::find(storage, &id).await?.filter(|entry| entry.number > 0);
            past.gifts.extend(entry.map(|entry| (entry.address(), entry.number)));
        }
        Ok(past)
    }
}
