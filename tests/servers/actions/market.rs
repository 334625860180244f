//! Players trade items, and send them by mail.

use std::time::Duration;

use playervault::testing::{Fault, Requests};
use playervault::{Error, ErrorKind, Gift, Result, Transaction};

use super::{network, play, processes};
use crate::facts::{Facts, SentGift, Trade};
use crate::game::{self, CHEST, FOUND, GIFT, ITEMS, MAILED, PLAYERS, Parcel, TRADES};
use crate::reached::Case;
use crate::server::{LEASE, Visit};
use crate::world::World;

/// Several in a row, so that each builds on one that is not saved yet.
pub fn trade(world: &mut World) {
    let Some((_, sides)) = meet(world) else { return };
    for _ in 0..world.rng.u8(1..4) {
        trade_among(world, &sides);
    }
}

/// The save is first in its key's queue, and must not take half the trade with it.
pub fn trade_behind_a_save(world: &mut World) {
    let Some((_, sides)) = meet(world) else { return };
    play::move_in(world, &sides[0]);
    play::save_in(world, &sides[0]);
    trade_among(world, &sides);
}

/// One side moves to another server while the commit cannot get through. The first server may be
/// shutting down when it learns of that, and must not then say that all was saved.
pub fn strand_a_trade(world: &mut World) {
    let Some((server, sides)) = meet(world) else { return };
    network::cut_off(world, server);
    trade_among(world, &sides);
    let other = (server + 1) % world.servers.len();
    play::join_on(world, other, world.facts.writers[sides[0].writer].player);
    world.pass(LEASE + Duration::from_secs(1));
    if world.rng.u8(..3) == 0 {
        let is_there = |visit: &Visit| visit.writer == sides[0].writer;
        let server = world.servers.iter().position(|server| server.visits.iter().any(is_there));
        server.into_iter().for_each(|server| processes::shut_down_at(world, server));
    }
    world.servers.iter().for_each(|server| server.connection.heal());
}

pub fn crash_during_a_trade(world: &mut World) {
    let Some((_, sides)) = meet(world) else { return };
    trade_among(world, &sides);
    let steps = world.rng.u64(..4);
    world.facts.note(format!("the disk will stop after {steps} steps"));
    world.simulation.disk().stop_after(steps);
}

/// The commit gets through, but its server never hears so.
pub fn die_before_a_trades_reply(world: &mut World) {
    let Some((server, sides)) = meet(world) else { return };
    world.servers[server].connection.inject(Fault::fail_after(Requests::Writes));
    trade_among(world, &sides);
    world.simulation.pass(Duration::from_millis(50));
    processes::kill_at(world, server);
}

/// It comes to where a player is, once the server that has it lets go.
pub fn open_the_chest(world: &mut World) {
    if let Some((server, _)) = world.any_player() {
        play::join_unless_crowded(world, server, CHEST);
    }
}

/// The item leaves the sender in the commit that puts it in the mail.
pub fn mail_an_item(world: &mut World) {
    let Some((_, visit)) = world.any_player() else { return };
    find_an_item_if_none(world, &visit);
    let to = world.rng.u64(PLAYERS);
    let mailed = visit.session.transact(|tx| {
        let item = game::give_up_an_item(tx)?;
        let gift = tx.send_gift(Gift::to(to, GIFT).with_source(item.to_string()))?;
        tx.push(MAILED, Parcel { gift: gift.clone(), to, item })?;
        Ok::<_, Error>(gift)
    });
    match mailed {
        Ok(id) => {
            world.facts.note(format!("writer {} mails {id} to player {to}", visit.writer));
            world.facts.writers[visit.writer].has_dealt = true;
            world.facts.gifts.insert(id, SentGift { to, is_paid: true, is_recorded: false });
        }
        Err(error) if error.kind() == ErrorKind::InvalidInput && visit.session.has_errored() => {}
        Err(error) => assert!(is_excused(&error), "a parcel was refused: {error:?}"),
    }
}

/// The same id comes up several times, on any server.
pub fn send_a_free_gift(world: &mut World) {
    let (server, to) = (world.any_server(), world.rng.u64(PLAYERS));
    let id = format!("present-{}-{to}", world.facts.gifts.len() / 8);
    world.facts.note(format!("{id} is sent by {}", world.servers[server].name));
    let unsent = SentGift { to, is_paid: false, is_recorded: false };
    let was_recorded = world.facts.gifts.entry(id.clone()).or_insert(unsent).is_recorded;
    let sent = world.servers[server].players.send_gift(&id, Gift::to(to, GIFT));
    world.when_over(sent, move |facts, outcome| match outcome {
        Ok(()) => {
            facts.gifts.get_mut(&id).unwrap().is_recorded = true;
            facts.reached.count_if(was_recorded, Case::DuplicateGift);
        }
        Err(error) => facts.note_error(&id, &error),
    });
}

/// Sessions of different players, or the chest, on one server. One who is alone there calls another over.
fn meet(world: &mut World) -> Option<(usize, Vec<Visit>)> {
    let (server, first) = world.any_visit()?;
    let player = world.facts.writers[first.writer].player;
    let mut sides = vec![first];
    for visit in &world.servers[server].visits {
        let is_new = sides.iter().all(|side| side.session.player() != visit.session.player());
        if is_new && visit.session.has_loaded() {
            sides.push(visit.clone());
        }
    }
    if sides.len() == 1 {
        play::join_unless_crowded(world, server, (player + 1) % PLAYERS.end);
        return None;
    }
    Some((server, sides))
}

fn trade_among(world: &mut World, sides: &[Visit]) {
    match sides {
        [a, b, c, ..] if world.rng.bool() => pass_items_round(world, [a, b, c]),
        _ => pass_items_round(world, [&sides[0], &sides[1]]),
    }
}

fn pass_items_round<const N: usize>(world: &mut World, sides: [&Visit; N]) {
    sides.iter().for_each(|side| find_an_item_if_none(world, side));
    let (number, is_called_off) = (world.facts.trades.len(), world.rng.u8(..10) == 0);
    let body = |txs: &mut [Transaction<'_>; N]| {
        let items = txs.iter_mut().map(game::give_up_an_item).collect::<Result<Vec<_>>>()?;
        for (tx, item) in txs.iter_mut().zip(items.into_iter().cycle().skip(1)) {
            tx.push(ITEMS, item)?;
            tx.push(TRADES, number)?;
        }
        if is_called_off { Err(Error::rejected("called off")) } else { Ok(()) }
    };
    let is_here = |visit: &Visit| visit.writer == sides[0].writer;
    let server = world.servers.iter().find(|server| server.visits.iter().any(is_here)).unwrap();
    let trade = match server.players.trade(sides.map(|side| &side.session), body) {
        Ok(trade) => trade,
        Err(error) if is_called_off && error.kind() == ErrorKind::Rejected => {
            return world.facts.reached.count(Case::TradeCalledOff, 1);
        }
        Err(error) => return assert!(is_excused(&error), "a trade was refused: {error:?}"),
    };
    assert!(sides.iter().all(|side| !side.session.has_errored()), "default data was traded");

    sides.iter().for_each(|side| world.facts.writers[side.writer].has_dealt = true);
    let last_moves = sides.map(|side| world.facts.last_move(side.writer));
    let players = sides.map(|side| world.facts.writers[side.writer].player).to_vec();
    world.facts.note(format!("trade {number} among players {players:?}, after {last_moves:?}"));
    world.facts.trades.push(Trade { players, is_acknowledged: false });
    world.when_over(trade.durable, move |facts: &mut Facts, outcome| match outcome {
        Ok(()) => {
            facts.trades[number].is_acknowledged = true;
            last_moves.iter().for_each(|last| facts.acknowledge(*last, "a trade"));
            facts.reached.count(if N == 2 { Case::TradeOfTwo } else { Case::TradeOfThree }, 1);
            let has_chest = facts.trades[number].players.contains(&CHEST);
            facts.reached.count_if(has_chest, Case::TradeWithChest);
        }
        Err(error) => {
            facts.note_error(&format!("trade {number}"), &error);
            facts.reached.count_if(error.kind() == ErrorKind::LockLost, Case::FencedTrade);
        }
    });
}

fn find_an_item_if_none(world: &mut World, Visit { writer, session }: &Visit) {
    if session.get(ITEMS).is_ok_and(|items| items.unwrap().is_empty()) {
        // No two lines of the journal have the same number.
        let item = world.facts.note(format!("writer {writer} finds an item"));
        let found = session.transact(|tx| tx.push(FOUND, item).and(tx.push(ITEMS, item)));
        assert!(found.as_ref().err().is_none_or(is_excused), "a find was refused: {found:?}");
    }
}

/// The session is on default data, leaving or gone.
fn is_excused(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::NotLoaded | ErrorKind::Closed | ErrorKind::LockLost)
}
