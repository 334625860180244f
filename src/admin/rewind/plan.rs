//! Finds every key that has to go back together with the chosen ones.

use std::collections::{BTreeMap, BTreeSet};

use super::past::Past;
use super::{Effects, Partners, Rewind};
use crate::admin::KeyName;
use crate::admin::fence::{self, Fence};
use crate::admin::pipeline::{InFlight, pipelined};
use crate::backend::RecordState;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Time;
use crate::record::{Address, Barrier, DEFAULT_HISTORY, Job, Selection};
use crate::store::Pending;
use crate::store::restore::cuts_a_trade;

#[derive(Default)]
pub(super) struct Plan {
    pub(super) moment: Time,
    /// The time of the newest version among all that were looked at.
    pub(super) latest: Time,
    /// Only the keys that get a version.
    pub(super) steps: BTreeMap<Address, Step>,
    outside: BTreeSet<Address>,
    pub(super) sessions: u64,
    /// Whether any key had a version at the moment.
    had_any: bool,
}

#[derive(Default)]
pub(super) struct Step {
    pub(super) past: Past,
    /// Entries of its ledger that were paid for after the moment, and so must never come.
    pub(super) cancelled: Vec<u64>,
}

/// A run's barrier, and the job that it resumes. A preview has neither.
#[derive(Clone, Copy)]
pub(super) struct Planner<'a> {
    pub(super) rewind: &'a Rewind,
    pub(super) fence: Option<&'a Fence<'a>>,
    pub(super) job: Option<Job>,
}

impl Planner<'_> {
    pub(super) fn plan(&self, mut moment: Time, progress: &mut dyn FnMut()) -> Result<Plan> {
        loop {
            let plan = self.plan_for(moment, progress)?;
            // A rewind takes a commit for each key, so in its course trades are cut in half.
            let earlier = plan.steps.values().filter_map(|step| step.past.half_done_since).min();
            match earlier.filter(|_| self.rewind.partners != Partners::Leave) {
                Some(earlier) => moment = earlier,
                None => return Ok(plan),
            }
        }
    }

    fn plan_for(&self, moment: Time, progress: &mut dyn FnMut()) -> Result<Plan> {
        let (records, mut plan) = (&self.rewind.records, Plan { moment, ..Plan::default() });
        let mut deleted = records.start(|turn| async move { turn.barriers().await }).wait()?;
        deleted.retain(Barrier::is_deletion);
        let is_left_out = |address: &Address| {
            deleted.iter().any(|store| {
                fence::is_left_out(store, &records.selection) && store.keys.contains(address)
            })
        };
        let is_inside =
            |address: &Address| records.selection.contains(address) && !is_left_out(address);
        let chosen =
            records.states().filter(|listed| !matches!(listed, Ok((key, _)) if is_left_out(key)));
        let mut named = self.look_at(chosen, &mut plan, progress)?;
        // Most likely a mistyped date, which would remove every key.
        if !plan.had_any && !plan.steps.is_empty() && moment < records.now() - DEFAULT_HISTORY {
            let message =
                format_args!("{moment} is older than all the history of {}", records.selection);
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        if self.rewind.partners == Partners::Leave {
            plan.outside = named.into_iter().filter(|key| !is_inside(key)).collect();
            plan.steps
                .values_mut()
                .for_each(|step| (step.past.partners, step.past.gifts) = Default::default());
            return Ok(plan);
        }
        // An earlier run may have taken some partners back already.
        let taken_over = self
            .fence
            .filter(|fence| fence.begun().is_some())
            .and_then(|fence| fence.earlier.as_ref());
        let inherited: BTreeSet<_> =
            taken_over.iter().flat_map(|earlier| earlier.keys.keys().cloned()).collect();
        named.extend(inherited.iter().cloned());
        loop {
            let new: Vec<_> = named
                .into_iter()
                .filter(|key| !is_inside(key) && !plan.outside.contains(key))
                .collect();
            if new.is_empty() {
                return self.cancel_gifts(&mut plan).map(|()| plan);
            }
            let unasked: Vec<_> =
                new.iter().filter(|key| !inherited.contains(*key)).cloned().collect();
            if self.rewind.partners == Partners::Refuse && !unasked.is_empty() {
                return Err(cuts_a_trade(&unasked).about(&records.selection));
            }
            if let Some(store) =
                deleted.iter().find(|store| new.iter().any(|key| store.keys.contains(key)))
            {
                return Err(store.refusal().about("a partner cannot go back"));
            }
            if let Some(fence) = self.fence {
                fence.extend(&new)?;
                plan.sessions += fence.clear(self.states_of(&new))?;
            }
            named = self.look_at(self.states_of(&new), &mut plan, progress)?;
            plan.outside.extend(new);
        }
    }

    fn states_of<'k>(
        &'k self,
        keys: &'k [Address],
    ) -> impl Iterator<Item = Result<(Address, RecordState)>> + 'k {
        let requests = keys
            .iter()
            .map(|key| Ok(InFlight { request: self.rewind.records.state_of(key), bytes: 0 }));
        keys.iter().zip(pipelined(requests)).map(|(key, state)| Ok((key.clone(), state?)))
    }

    /// Returns the keys that these have dealt with since the moment.
    fn look_at(
        &self,
        keys: impl Iterator<Item = Result<(Address, RecordState)>>,
        plan: &mut Plan,
        progress: &mut dyn FnMut(),
    ) -> Result<BTreeSet<Address>> {
        let (records, moment) = (&self.rewind.records, plan.moment);
        let requests =
            keys.map(|listed| Ok(InFlight { request: self.past_of(listed?, moment), bytes: 0 }));
        let mut named = BTreeSet::new();
        for found in pipelined(requests) {
            let (past, address, is_locked) = found?;
            progress();
            plan.had_any |= past.then.is_some();
            (plan.latest, plan.sessions) =
                (plan.latest.max(past.updated), plan.sessions + u64::from(is_locked));
            named.extend(past.partners.iter().chain(past.gifts.iter().map(|(to, _)| to)).cloned());
            // A restore always makes a version, as the record that it was asked for.
            if past.has_changed
                || matches!(&records.selection, Selection::Key(key) if *key == address)
            {
                plan.steps.insert(address, Step { past, cancelled: Vec::new() });
            }
        }
        Ok(named)
    }

    /// With the key, and whether it has a lock.
    fn past_of(
        &self,
        (address, state): (Address, RecordState),
        moment: Time,
    ) -> Pending<(Past, Address, bool)> {
        let (job, began) = (self.job, self.fence.and_then(Fence::begun).map(|job| job.began));
        self.rewind.records.start(move |turn| async move {
            let past = Past::of(&turn, &address, &state, moment, job, began).await;
            Ok((past.map_err(|error| error.about(&address))?, address, state.lock.is_some()))
        })
    }

    /// A sender gets its payment back, so the gift must not come. That links the two, as a trade does.
    fn cancel_gifts(&self, plan: &mut Plan) -> Result<()> {
        let mut gifts = Vec::new();
        for (from, Step { past, .. }) in &mut plan.steps {
            past.partners
                .extend(past.gifts.iter().map(|(to, _)| to).filter(|to| *to != from).cloned());
            gifts.extend(past.gifts.iter().map(|(to, number)| (from.clone(), to.clone(), *number)));
        }
        for (from, to, number) in gifts {
            if !plan.steps.contains_key(&to) {
                let state = self.rewind.records.state_of(&to).wait()?;
                let (past, ..) = self.past_of((to.clone(), state), plan.moment).wait()?;
                plan.steps.insert(to.clone(), Step { past, cancelled: Vec::new() });
            }
            if let Some(step) = plan.steps.get_mut(&to) {
                step.cancelled.push(number);
                step.past.partners.extend((from != to).then_some(from));
            }
        }
        Ok(())
    }
}

impl Plan {
    pub(super) fn effects(&self) -> Effects {
        let sum = |count: fn(&Step) -> u64| self.steps.values().map(count).sum();
        fn gets_a_value(step: &Step) -> bool {
            matches!(step.past.then, Some((_, Some(_))))
        }
        Effects {
            moment: self.moment,
            restored: sum(|step| gets_a_value(step).into()),
            removed: sum(|step| {
                (!gets_a_value(step) && (step.past.has_value || step.past.done.is_some())).into()
            }),
            thinned: sum(|step| step.past.is_inexact.into()),
            deliveries: sum(|step| step.past.deliveries),
            cancelled_gifts: sum(|step| step.cancelled.len() as u64),
            traded_with_erased: sum(|step| step.past.has_erased_partners.into()),
            sessions: self.sessions,
            partners: self.outside.iter().map(KeyName::of).collect(),
        }
    }
}
