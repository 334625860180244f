//! The features of live players.

use anyhow::{Context, Result, ensure};
use playervault::{Draft, Error, Mirror, Paging, Players, Receipt, Session, admin};

use super::Bench;
use crate::engines::key;
use crate::scale::STORE;

const REPEATS: usize = 200;

pub fn measure(bench: &mut Bench) -> Result<()> {
    let players = Players::builder(&bench.vault, STORE)
        .private("inventory/*/wear")
        .product("coin", |tx, _| tx.update("coins", |coins: u64| coins + 1))
        .build()?;
    // Player 0 is of the usual size, whatever the ledger's.
    for (player, bytes) in
        [4 << 10, bench.size.record_bytes, bench.size.record_bytes].iter().enumerate()
    {
        players.store().write(&key(player), Draft::new(bench.save(*bytes)?)).wait()?;
    }
    long_ledger(bench, &players)?;
    let (ada, bob) = (join(&players, 1)?, join(&players, 2)?);
    trades(bench, &players, [&ada, &bob])?;
    replication(bench, &ada)
}

fn join(players: &Players, id: usize) -> Result<Session> {
    let session = players.join(id);
    session.loaded().wait()?;
    Ok(session)
}

fn coins(session: &Session) -> Result<u64> {
    session.get("coins")?.context("the coins are missing")
}

fn long_ledger(bench: &mut Bench, players: &Players) -> Result<()> {
    let (buyer, receipts) = (join(players, 0)?, bench.size.receipts);
    let (before, last) = (coins(&buyer)?, receipts - receipts.min(REPEATS));
    let buy = |order: usize| -> Result<()> {
        players.process_receipt(Receipt::new(format!("order-{order}"), 0, "coin")).wait()?;
        Ok(())
    };
    (0..last).try_for_each(buy)?;
    bench.time("receipt", receipts - last, || (last..receipts).try_for_each(buy))?;
    buyer.leave().wait()?;
    bench.time("join_and_leave", REPEATS, || {
        (0..REPEATS).try_for_each(|_| Ok(join(players, 0)?.leave().wait()?))
    })?;
    let listed = bench.time("list_receipt", receipts, || {
        let pages = admin::pages(Paging::first(1000), |paging| players.purchases(0, paging));
        pages.map(|page| Ok(page?.len())).sum::<Result<usize>>()
    })?;
    let bought = coins(&join(players, 0)?)? - before;
    ensure!((listed, bought) == (receipts, receipts as u64), "purchases are missing");
    Ok(())
}

fn trades(bench: &mut Bench, players: &Players, sides: [&Session; 2]) -> Result<()> {
    let before = coins(sides[1])?;
    let trade = || {
        let trade = players.trade(sides, |[seller, buyer]| {
            seller.update("stats/kills", |kills: u32| kills + 1)?;
            buyer.update("coins", |coins: u64| coins + 1)?;
            Ok::<_, Error>(())
        });
        Ok(trade?.wait()?)
    };
    bench.time("trade", REPEATS, || (0..REPEATS).try_for_each(|_| trade()))?;
    ensure!(coins(sides[1])? == before + REPEATS as u64, "trades are missing");
    Ok(())
}

fn replication(bench: &mut Bench, session: &Session) -> Result<()> {
    let (mut feed, mut mirror) = (session.feed(), Mirror::default());
    let mut send = || -> Result<_> { Ok(mirror.apply(&feed.poll().context("nothing to send")?)?) };
    bench.time("snapshot_kb", bench.size.record_bytes / 1000, &mut send)?;
    let patches = 50 * REPEATS;
    bench.time("patch", patches, || {
        (0..patches).try_for_each(|count| {
            session.set("inventory/7/count", 1000 + count)?;
            send().map(drop)
        })
    })?;
    ensure!(mirror.get("inventory/7/count")? == Some(999 + patches), "the mirror is wrong");
    Ok(())
}
