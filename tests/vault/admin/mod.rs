//! An operator's work beside a running game.

mod batch;
mod conservation;
mod edits;
mod removal;
mod restore;
mod rollback;

use std::time::Duration;

use playervault::admin::{Partners, Records, Rewind, Rewound};
use playervault::{Gift, Session, Time};

use crate::support::*;

/// Its sessions let go at once when they are asked to, so that no time need pass.
fn obliging(server: Server) -> Server {
    server.playing(|game| {
        game.handover_grace(Duration::ZERO)
            .product("parcel", |tx, parcel| {
                tx.update(COINS, |coins| coins + u64::from(parcel.quantity))
            })
            .refund("coins", |tx, _| tx.update(COINS, |coins| coins - 100))
    })
}

/// Players 1 to N, with 10 saved coins each.
fn players<const N: usize>(server: &Server) -> [Session; N] {
    std::array::from_fn(|index| {
        let session = server.join(index + 1);
        session.set(COINS, 10).unwrap();
        session.save().done();
        session
    })
}

/// A moment after all that has been written, and before all that will be.
fn moment(server: &Server) -> Time {
    server.pass(10 * MILLISECOND);
    let now = server.clock.now();
    server.pass(10 * MILLISECOND);
    now
}

fn pay(server: &Server, from: &Session, to: &Session, amount: u64) {
    let trade = server.players.trade([from, to], |[from, to]| {
        from.update(COINS, |coins| coins - amount)?;
        to.update(COINS, |coins| coins + amount)
    });
    trade.unwrap().durable.done();
}

fn mail(from: &Session, to: usize, amount: u32) {
    let sent = from.transact(|tx| {
        tx.update(COINS, |coins| coins - u64::from(amount))?;
        tx.send_gift(Gift::to(to, "parcel").with_quantity(amount))
    });
    sent.unwrap();
    from.save().done();
}

/// What players 1 to N have when they next join.
fn at_next_load<const N: usize>(server: &Server) -> [u64; N] {
    std::array::from_fn(|index| {
        let session = server.join(index + 1);
        let had = coins(&session);
        session.leave().done();
        had
    })
}

fn restore_ada(server: &Server, time: Time) -> Rewind {
    Rewind::restore(server.players.store(), ADA_KEY, At::Time(time)).unwrap()
}

fn roll_back_players(server: &Server, time: Time) -> Rewind {
    Rewind::rollback(Records::of_store(server.players.store()), time)
}

#[track_caller]
fn run(rewind: Rewind) -> Rewound {
    let done = rewind.run(|_| ()).unwrap();
    assert_eq!(done.failed, []);
    done
}

fn with_partners(rewind: Rewind) -> Rewind {
    rewind.partners(Partners::Include)
}
