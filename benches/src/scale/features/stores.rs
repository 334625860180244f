//! The features of stores, and those that go through a whole vault.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use playervault::admin::{self, Existing, Import, Rewind};
use playervault::{At, Document, Draft, KeyQuery, Limits, Order, Paging, ScoreOrder, VersionQuery};

use super::Bench;
use crate::engines::key;
use crate::measure::{IN_FLIGHT, drive};

const PAGE: usize = 1000;
/// How often a call is made that is too short to time once.
const REPEATS: usize = 50;

pub fn measure(bench: &mut Bench) -> Result<()> {
    many_keys(bench)?;
    whole_vault(bench)?;
    long_history(bench)?;
    large_record(bench)?;
    leaderboard(bench)
}

fn many_keys(bench: &mut Bench) -> Result<()> {
    let (store, keys, mut lines) = (bench.vault.store("Imported")?, bench.size.keys, Vec::new());
    for player in 0..keys {
        let value = bench.save(1 << 10)?.to_json();
        writeln!(lines, r#"{{"key":"{}","value":{value}}}"#, key(player))?;
    }
    let imported = bench.time("import_key", keys, || {
        let mut import = Import::from_text("lines", &lines[..], Limits::default(), || ())?;
        Ok(import.run(&store, Existing::Skip, || ())?.written())
    })?;
    let listed = bench.time("list_key", keys, || {
        let list = |paging| store.list_keys(KeyQuery::default(), paging);
        admin::pages(Paging::first(PAGE), list).map(|page| Ok(page?.len())).sum::<Result<usize>>()
    })?;
    let mut exported = Vec::with_capacity(lines.len());
    bench.time("export_key", keys, || {
        admin::export(&store).try_for_each(|record| {
            serde_json::to_writer(&mut exported, &record?)?;
            Ok(writeln!(exported)?)
        })
    })?;
    ensure!(
        (imported, listed, exported.len()) == (keys as u64, keys, lines.len()),
        "not all that was imported has come back"
    );
    Ok(())
}

fn whole_vault(bench: &mut Bench) -> Result<()> {
    let (vault, keys, spare) = (bench.vault.clone(), bench.size.keys, bench.spare.clone());
    let verified = bench.time("verify_key", keys, || Ok(vault.verify().wait()?))?;
    let copied = bench.time("backup_key", keys, || Ok(vault.backup(spare).wait()?))?;
    for findings in [verified, copied] {
        ensure!(findings.is_sound() && findings.keys == keys as u64, "the vault is not whole");
    }
    Ok(())
}

fn long_history(bench: &mut Bench) -> Result<()> {
    let (store, versions) = (bench.vault.store("Histories")?, bench.size.versions);
    let save = bench.save(4 << 10)?;
    for coins in 1..=versions {
        store.write("ada", Draft::new(save.with("coins", &Document::encode(&coins)?)?)).wait()?;
    }
    let listed = bench.time("history_version", versions, || {
        let list =
            |paging| store.list_versions("ada", VersionQuery::new(Order::NewestFirst), paging);
        admin::pages(Paging::first(PAGE), list).map(|page| Ok(page?.len())).sum::<Result<usize>>()
    })?;
    ensure!(listed == versions, "versions are missing");
    Ok(())
}

fn large_record(bench: &mut Bench) -> Result<()> {
    let (store, kilobytes) = (bench.vault.store("Large")?, bench.size.record_bytes / 1000);
    let old = bench.save(bench.size.record_bytes)?;
    let new = old.without("inventory/1")?.with("coins", &Document::encode(&0)?)?;
    for value in [&old, &new] {
        store.write("ada", Draft::new(value.clone())).wait()?;
    }
    let read = |at| -> Result<_> { Ok(store.read("ada", at).wait()?.context("it is gone")?.value) };
    bench.time("diff_kb", REPEATS * kilobytes, || {
        (0..REPEATS).try_for_each(|_| {
            let patch = read(At::Version(1))?.diff(&read(At::Version(2))?);
            ensure!(patch.changes().len() == 2, "the diff is wrong");
            Ok(())
        })
    })?;
    bench.time("restore_kb", REPEATS * kilobytes, || {
        (1..=2).cycle().take(REPEATS).try_for_each(|version| {
            Ok(Rewind::restore(&store, "ada", At::Version(version))?.run(|_| ()).map(drop)?)
        })
    })?;
    ensure!(read(At::Version(3))? == old && read(At::Latest)? == new, "a restore is wrong");
    Ok(())
}

fn leaderboard(bench: &mut Bench) -> Result<()> {
    let (board, keys) = (bench.vault.ordered_store("Scores")?, bench.size.keys);
    // Player 0 leads, so each player's rank is known.
    let mut players: Vec<_> = (0..keys).collect();
    bench.run.rng.shuffle(&mut players);
    let score = |player: usize| -2 * player as i64;
    bench.time("score_set", keys, || {
        drive(IN_FLIGHT, players.iter(), |player| Ok(board.set(&key(*player), score(*player))))
    })?;
    let check_rank = |player: usize, order| {
        let expected = if order == ScoreOrder::HighestFirst { player + 1 } else { keys - player };
        ensure!(
            board.rank(&key(player), order).wait()? == Some(expected as u64),
            "a rank is wrong"
        );
        Ok(())
    };
    bench.time("first_rank_row", keys, || check_rank(keys - 1, ScoreOrder::HighestFirst))?;
    // A tenth of the rows move, and nobody is overtaken.
    let moving = players[..keys / 10].iter();
    drive(IN_FLIGHT, moving, |player| Ok(board.increment(&key(*player), 1)))?;
    let orders = [ScoreOrder::HighestFirst, ScoreOrder::LowestFirst].into_iter().cycle();
    bench.time("rank", REPEATS, || {
        players
            .iter()
            .zip(orders)
            .take(REPEATS)
            .try_for_each(|(player, order)| check_rank(*player, order))
    })?;
    bench.time("top_100", REPEATS, || {
        (0..REPEATS).try_for_each(|_| {
            let top = board.list(ScoreOrder::HighestFirst, .., Paging::first(100)).wait()?;
            ensure!(top.items.last().is_some_and(|row| row.key == key(99)), "the top is wrong");
            Ok(())
        })
    })
}
