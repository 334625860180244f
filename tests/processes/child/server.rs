//! A game server. It never waits for storage, so many requests can be under way when it is hit.

use std::collections::HashMap;
use std::time::Duration;

use playervault::{
    Event, EventKind, Granted, NotProcessedYet, Pending, Players, Receipt, ReceiptKind, Session,
    ShutdownError, Store, Vault, WhenLocked,
};

use super::report;
use crate::game::{self, GUILDS, Id, MAP_BYTES, MAPS, PRODUCT, STAYS, Stay};
use crate::protocol::{Launch, Order, Report};

const AUTOSAVE: Duration = Duration::from_millis(200);
const SHUTDOWN_DEADLINE: Duration = Duration::from_secs(45);

pub struct Server {
    vault: Vault,
    players: Players,
    guilds: Store,
    maps: Store,
    is_owner: bool,
    guests: HashMap<Id, Guest>,
    /// Each gives its report once its request is over.
    under_way: Vec<Box<dyn FnMut() -> Option<Report>>>,
    shutdown: Option<Pending<(), ShutdownError>>,
}

struct Guest {
    session: Session,
    stay: Stay,
    /// Whether the outcome of the load has been reported.
    may_move: bool,
}

impl Server {
    pub fn new(vault: Vault, launch: &Launch) -> Self {
        let mut players = game::players(&vault, launch.server).autosave_every(AUTOSAVE);
        if !launch.settings.asks_for_handover {
            players = players.when_locked(WhenLocked::Wait);
        }
        let is_owner = vault.is_owner();
        report(Report::Opened { is_owner });
        Self {
            players: players.lock_wait(launch.settings.lock_wait).build().unwrap(),
            guilds: vault.store(GUILDS).unwrap(),
            maps: vault.store(MAPS).unwrap(),
            vault,
            is_owner,
            guests: HashMap::new(),
            under_way: Vec::new(),
            shutdown: None,
        }
    }

    /// Reports what has happened. Returns whether the server goes on.
    pub fn tick(&mut self) -> bool {
        // First, so that the events of the shutdown are among those below.
        let shutdown = self.shutdown.as_mut().and_then(Pending::try_take);
        if !self.is_owner && self.vault.is_owner() {
            self.is_owner = true;
            report(Report::TookOver);
        }
        self.players.events().filter_map(|event| self.take_in(event)).for_each(report);
        self.under_way.retain_mut(|outcome| outcome().map(report).is_none());
        let Some(outcome) = shutdown else { return true };
        report(Report::ShutDown { failure: outcome.err().map(|failure| failure.to_string()) });
        false
    }

    /// An order for a session that has ended is ignored.
    pub fn follow(&mut self, order: Order) {
        match order {
            Order::Join { session, player } => {
                let stay = Stay { session, moves: 0 };
                let guest = Guest { session: self.players.join(player), stay, may_move: false };
                self.guests.insert(session, guest);
            }
            Order::Move { session } => self.guests.get_mut(&session).map_or((), Guest::make_move),
            Order::Save { session } => {
                if let Some(&Guest { ref session, stay, .. }) = self.guests.get(&session) {
                    self.acknowledge(session.save(), move |()| Report::Saved(stay));
                }
            }
            Order::Leave { session } => {
                drop(self.guests.get(&session).map(|guest| guest.session.leave()))
            }
            Order::Buy { receipt, player } => self.buy(receipt, player),
            Order::Refund { receipt } => {
                let refunded = self.players.refund(&receipt.to_string());
                self.acknowledge(refunded, move |_| Report::RefundRecorded { receipt });
            }
            Order::Trade { trade, sessions } => self.trade(trade, sessions),
            Order::Mail { gift, session, to } => self.mail(gift, session, to),
            Order::Give { gift, to } => {
                let sent = self.players.send_gift(format!("present {gift}"), game::gift(gift, to));
                self.acknowledge(sent, move |()| Report::GiftSent { gift });
            }
            Order::Donate { donation, guild } => {
                let donated =
                    self.guilds.update(&guild.to_string(), move |old: Option<Vec<Id>>| {
                        Some([old.unwrap_or_default(), vec![donation]].concat())
                    });
                self.acknowledge(donated, move |_| Report::Donated { donation });
            }
            Order::Upload { map } => {
                let stored = self.maps.set(&map.to_string(), &"m".repeat(MAP_BYTES));
                self.acknowledge(stored, |_| Report::Transferred);
            }
            Order::Download { map } => {
                self.acknowledge(self.maps.get::<String>(&map.to_string()), |map| {
                    assert_eq!(map.map(|map| map.len()), Some(MAP_BYTES));
                    Report::Transferred
                });
            }
            Order::Echo => report(Report::Echo),
            Order::ShutDown => self.shutdown = Some(self.vault.shutdown(SHUTDOWN_DEADLINE)),
        }
    }

    fn buy(&mut self, receipt: Id, player: u64) {
        let sent = Receipt::new(receipt.to_string(), player, PRODUCT);
        let mut answer = self.players.process_receipt(sent);
        self.under_way.push(Box::new(move || {
            Some(match answer.try_take()? {
                Ok(Granted) => Report::Granted { receipt },
                Err(NotProcessedYet { reason, recorded, .. }) => {
                    Report::NotGranted { receipt, is_recorded: recorded, error: reason }
                }
            })
        }));
    }

    fn trade(&mut self, trade: Id, sessions: [Id; 2]) {
        let [Some(a), Some(b)] = sessions.map(|id| self.guests.get(&id)) else { return };
        let stays = [a.stay, b.stay];
        let made = self.players.trade([&a.session, &b.session], |txs| game::swap_items(txs, trade));
        let mut durable = match made {
            Ok(made) => made.durable,
            Err(error) => return report(Report::Failed(error)),
        };
        report(Report::TradeMade { trade });
        self.under_way.push(Box::new(move || {
            Some(match durable.try_take()? {
                Ok(()) => Report::TradeSaved { trade, stays },
                Err(error) => Report::TradeFailed { trade, error },
            })
        }));
    }

    fn mail(&mut self, gift: Id, session: Id, to: u64) {
        let Some(Guest { session, .. }) = self.guests.get(&session) else { return };
        match session.transact(|tx| game::mail_an_item(tx, gift, to)) {
            Ok(()) => self.acknowledge(session.save(), move |()| Report::GiftSent { gift }),
            Err(error) => report(Report::Failed(error)),
        }
    }

    fn acknowledge<T: Send + 'static>(
        &mut self,
        mut request: Pending<T>,
        as_report: impl Fn(T) -> Report + 'static,
    ) {
        let outcome = move || Some(request.try_take()?.map_or_else(Report::Failed, &as_report));
        self.under_way.push(Box::new(outcome));
    }

    fn take_in(&mut self, event: Event) -> Option<Report> {
        if let EventKind::Delivered(receipt) = &event.kind {
            return Some(match receipt.kind {
                ReceiptKind::Gift => Report::GiftArrived { gift: game::gift_id(receipt) },
                ReceiptKind::Refund => Report::TakenBack { receipt: receipt.id.parse().unwrap() },
                _ => Report::Delivered { receipt: receipt.id.parse().unwrap() },
            });
        }
        let guest = self.guests.values_mut().find(|guest| guest.session.id() == event.session);
        let guest = guest.unwrap_or_else(|| panic!("an event after the end: {event:?}"));
        let session = guest.stay.session;
        Some(match event.kind {
            EventKind::Loaded => {
                // This fails if the session has ended since.
                let last = guest.session.get(STAYS).ok()?.unwrap().pop();
                guest.may_move = true;
                Report::Loaded { session, last }
            }
            EventKind::LoadFailed(error) => {
                guest.may_move = true;
                Report::LoadFailed { session, error }
            }
            EventKind::Changed(_) => return None,
            EventKind::Saved(version) => Report::MadeVersion { session, version },
            EventKind::SaveFailed(error) => Report::SaveFailed { session, error },
            EventKind::ReleaseRequested { .. } => {
                report(Report::AskedToLetGo { session });
                guest.make_move();
                // The others leave by themselves, once the grace is over.
                if session % 2 == 0 {
                    drop(guest.session.leave());
                }
                return None;
            }
            EventKind::Ended { error, .. } => {
                Report::Ended { stay: self.guests.remove(&session)?.stay, error }
            }
            other => panic!("unexpected: {other:?}"),
        })
    }
}

impl Guest {
    fn make_move(&mut self) {
        if !self.may_move {
            return;
        }
        let next = Stay { moves: self.stay.moves + 1, ..self.stay };
        match self.session.transact(|tx| game::make_move(tx, next)) {
            Ok(()) => self.stay = next,
            Err(error) => report(Report::Failed(error)),
        }
    }
}
