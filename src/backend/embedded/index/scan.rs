//! Goes through the heads in order of address, over memory and sled together.

use std::collections::BTreeMap;

use super::super::head::Head;
use super::{Index, decode_head};
use crate::backend::{Scan, Span, Step};
use crate::error::Result;
use crate::record::Address;

impl Index {
    /// Up to `scan.limit` of the keys for which `pick` returns something.
    pub(in super::super) fn scan<T>(
        &self,
        scan: &Scan,
        mut pick: impl FnMut(&Address, Head) -> Result<Option<T>>,
    ) -> Result<Vec<(Address, T)>> {
        let (mut picked, mut rest) = (Vec::new(), Span::from(scan));
        while rest.limit > 0 {
            let Step { found, stopped_at } = self.step(&rest, &mut pick)?;
            picked.extend(found);
            let Some(last) = stopped_at else { break };
            rest.skip_through(&last);
            rest.limit = scan.limit - picked.len();
        }
        Ok(picked)
    }

    /// What `pick` makes of the first keys of `span`. Those that it passes over count towards the
    /// limit, as do those that were deleted since the last checkpoint.
    pub(in super::super) fn step<T>(
        &self,
        span: &Span,
        mut pick: impl FnMut(&Address, Head) -> Result<Option<T>>,
    ) -> Result<Step<Vec<(Address, T)>>> {
        let (batch, mut found) = (self.next_heads(span)?, Vec::new());
        let last = batch.last().filter(|_| batch.len() == span.limit);
        let stopped_at = last.map(|(address, _)| address.as_str().to_owned());
        for (address, encoded) in batch {
            let picked = decode_head(&encoded)?.map_or(Ok(None), |head| pick(&address, head))?;
            found.extend(picked.map(|picked| (address, picked)));
        }
        Ok(Step { found, stopped_at })
    }

    /// The first keys of `span` over all three layers, each from the newest layer that has it.
    pub(super) fn next_heads(&self, span: &Span) -> Result<Vec<(Address, Box<[u8]>)>> {
        let mut merged = BTreeMap::new();
        let cold = {
            let state = self.state.read();
            for layer in [&*state.draining, &state.recent] {
                merged
                    .extend(layer.scan(span).map(|(address, head)| (address.clone(), head.into())));
            }
            state.cold.clone()
        };
        if let Some(cold) = cold.get()? {
            for (address, head) in cold.scan(span)? {
                merged.entry(address).or_insert(head);
            }
        }
        Ok(span.take(merged.into_iter()).collect())
    }
}
