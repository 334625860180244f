//! Changes that go beyond one session, and are saved in one commit: trades, gifts, and a write to another key.

mod commit;

use std::future::IntoFuture;
use std::sync::Arc;

pub(super) use commit::begin;
use tokio::sync::oneshot;
use uuid::Uuid;

use self::commit::MAX_OPEN_TRADES;
use super::Session;
use super::data::Data;
use super::state::SessionState;
use crate::error::{Error, ErrorKind, Result};
use crate::players::transaction::Outbox;
use crate::players::{Players, Transaction};
use crate::store::requests::run_callback;
use crate::store::{Entry, Pending, Store};

/// Each side's version names all the others.
const MAX_SIDES: usize = 64;

/// A trade that has happened in memory. Await it, or [`wait`](Self::wait), to know that it is durable.
#[derive(Debug)]
#[non_exhaustive]
pub struct Trade<R = ()> {
    /// Unique. Each side's version [has it](crate::KeyInfo::trade).
    pub id: Uuid,
    /// What the callback returned.
    pub output: R,
    /// Succeeds once every side is saved. If it fails, all of them have ended, and what is stored has
    /// the whole trade or none of it.
    pub durable: Pending<()>,
}

impl<R> Trade<R> {
    /// Blocks until the trade is durable.
    pub fn wait(self) -> Result<()> {
        self.durable.wait()
    }
}

impl<R> IntoFuture for Trade<R> {
    type Output = Result<()>;
    type IntoFuture = Pending<()>;

    fn into_future(self) -> Pending<()> {
        self.durable
    }
}

impl Players {
    /// Changes up to 64 sessions of this vault, in any stores, at once: all of them, or none if `body`
    /// returns an error. `body` runs once, on the calling thread, with a transaction for each session.
    ///
    /// It returns without waiting for the disk. No save has one side without the others. If the trade
    /// can never be saved, because a side has lost its lock, all sides end without saving.
    ///
    /// # Errors
    /// `NotLoaded` if a session is loading or on default data, `Closed` if one is leaving, and `Busy`
    /// if one has 64 trades that are not durable yet. As it holds one session, it waits only 250 ms for another
    /// thread to let go of the next, and is then `Busy` too.
    pub fn trade<const N: usize, R, E: From<Error>>(
        &self,
        sessions: [&Session; N],
        body: impl FnOnce(&mut [Transaction<'_>; N]) -> Result<R, E>,
    ) -> Result<Trade<R>, E> {
        self.trade_among(&sessions, |sides| {
            body(sides.try_into().map_err(|_| Error::invalid("the trade lacks a side"))?)
        })
    }

    /// As [`trade`](Self::trade), for a number of sessions that is known only at run time.
    pub fn trade_among<R, E: From<Error>>(
        &self,
        sessions: &[&Session],
        body: impl FnOnce(&mut [Transaction<'_>]) -> Result<R, E>,
    ) -> Result<Trade<R>, E> {
        let sessions: Vec<_> = sessions.iter().map(|session| session.state()).collect();
        let mut by_id: Vec<_> = sessions.iter().copied().enumerate().collect();
        // Two trades then never wait for each other's data.
        by_id.sort_by_key(|(_, session)| session.id);
        let is_foreign = |session: &&Arc<SessionState>| {
            !Arc::ptr_eq(&session.roster.client, &self.roster.client)
        };
        let is_repeated = |index: usize| {
            sessions[..index].iter().any(|earlier| earlier.address == sessions[index].address)
        };
        if !(1..=MAX_SIDES).contains(&sessions.len())
            || sessions.iter().any(is_foreign)
            || (0..sessions.len()).any(is_repeated)
        {
            let message =
                format_args!("a trade takes 1 to {MAX_SIDES} different keys of one vault");
            return Err(Error::invalid(message).into());
        }
        let mut body = Some(body);
        let mut outcome = None;
        hold_all(&by_id, Vec::new(), &mut |mut held| {
            held.sort_by_key(|(place, _)| *place);
            let held =
                sessions.iter().copied().zip(held.into_iter().map(|(_, data)| data)).collect();
            outcome = body.take().map(|body| run(held, body));
        })?;
        outcome.ok_or_else(|| Error::invalid("the trade did not run"))?
    }
}

impl Session {
    /// As [`transact`](Self::transact), and also reads and writes `key` of `store`, which no session
    /// holds, in the same commit: claim a unique name and rename. It succeeds once that is durable.
    ///
    /// `body` runs once, on a callback thread, when the key has been read. Nobody else can write the key
    /// from then until the commit, so what `body` decides on still holds. An error changes nothing.
    ///
    /// It is not ordered with later calls, so wait for it before you use the key, save or leave. A leave
    /// that comes first makes it fail with `Closed`.
    ///
    /// # Errors
    /// Those of [`Players::trade`], and `SessionLocked` if another keeps the key for as long as a lock waits.
    pub fn transact_with<R, E>(
        &self,
        store: &Store,
        key: &str,
        body: impl FnOnce(&mut Transaction<'_>, &mut Entry) -> Result<R, E> + Send + 'static,
    ) -> Pending<R, E>
    where
        R: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        let (state, client) = (self.state().clone(), &self.state().roster.client);
        let claiming = store.address(key).and_then(|address| {
            let is_fit = Arc::ptr_eq(store.client(), client) && address != state.address;
            let unfit =
                || Error::invalid("it must be another key of the same vault").about(address);
            is_fit.then(|| store.claim(key)).ok_or_else(unfit)?
        });
        client.executor.spawn(async move {
            let (claim, mut entry) = claiming?.await?;
            let ((tell, told), client) = (oneshot::channel(), state.roster.client.clone());
            let run = move || {
                state.change(|data| {
                    state.check_can_trade(data.open_trades)?;
                    let mut gifts = Vec::new();
                    let output =
                        state.run_transaction(data, &mut gifts, |tx| body(tx, &mut entry))?;
                    // A `Pending` cannot be awaited on the vault's thread.
                    drop(begin(vec![(&state, data, gifts)], Some((claim, entry)), |outcome| {
                        drop(tell.send(outcome))
                    }));
                    Ok::<_, E>(output)
                })
            };
            let output = client.executor.callback("the callback", run).await??;
            let stopped =
                |_| Error::new(ErrorKind::OutcomeUnknown, "the vault shut down before the commit");
            told.await.map_err(stopped)??;
            Ok(output)
        })
    }
}

impl SessionState {
    pub(in crate::players) fn check_can_trade(&self, open_trades: usize) -> Result<()> {
        self.require_loaded()?;
        if self.status().frozen {
            return Err(self.closed());
        }
        if open_trades >= MAX_OPEN_TRADES {
            return Err(self
                .refusal(ErrorKind::Busy, "too many of its trades are still waiting to be saved"));
        }
        Ok(())
    }
}

type Held<'a> = Vec<(usize, &'a mut Data)>;

/// Calls `then` with the data of all `sessions`.
fn hold_all(
    sessions: &[(usize, &Arc<SessionState>)],
    held: Held<'_>,
    then: &mut dyn FnMut(Held<'_>),
) -> Result<()> {
    let Some(((place, session), rest)) = sessions.split_first() else {
        then(held);
        return Ok(());
    };
    session.with_data(|data| {
        session.check_can_trade(data.open_trades)?;
        hold_all(
            rest,
            held.into_iter()
                .map(|(place, data)| (place, &mut *data))
                .chain([(*place, data)])
                .collect(),
            then,
        )
    })?
}

fn run<R, E: From<Error>>(
    mut held: Vec<(&Arc<SessionState>, &mut Data)>,
    body: impl FnOnce(&mut [Transaction<'_>]) -> Result<R, E>,
) -> Result<Trade<R>, E> {
    let mut outboxes = vec![Vec::new(); held.len()];
    let transactions = held.iter_mut().zip(&mut outboxes).map(|((sender, data), gifts)| {
        let outbox = Outbox { sender, open_trades: data.open_trades, gifts };
        Transaction::new(&mut data.tree, &sender.address, Some(outbox))
    });
    let outcome = run_callback("the trade", || body(&mut transactions.collect::<Vec<_>>()));
    match outcome.unwrap_or_else(|panic| Err(panic.into())) {
        Ok(output) => {
            let sides = held
                .into_iter()
                .zip(outboxes)
                .map(|((session, data), outbox)| (session, data, outbox));
            let (id, durable) = begin(sides.collect(), None, |_| ());
            Ok(Trade { id, output, durable })
        }
        Err(error) => {
            held.iter_mut().for_each(|(_, data)| data.tree.roll_back(0));
            Err(error)
        }
    }
}
