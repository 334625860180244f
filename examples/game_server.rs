//! A game server in which bots join, earn, buy, trade, leave and rejoin on a tick loop.
//!
//! `cargo run --release --example game_server -- [--vault saves] [--players 100] [--seconds 5] [--acks]`

use std::fs::File;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::Parser;
use playervault::{
    Error, ErrorKind, EventKind, Field, Location, Players, Receipt, Session, Transaction, Vault,
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const STORE: &str = "PlayerData";
const TICK: Duration = Duration::from_millis(50);

#[derive(Default, Serialize, Deserialize)]
struct Save {
    coins: u64,
    items: Vec<Item>,
    purchases: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Item {
    id: String,
    kind: String,
}

const COINS: Field<u64> = Field::new("coins");
const ITEMS: Field<Vec<Item>> = Field::new("items");
const PURCHASES: Field<Vec<String>> = Field::new("purchases");

/// Runs bots against a vault.
#[derive(Parser)]
struct Options {
    /// A directory, or a postgres:// URL
    #[arg(long, default_value = "saves")]
    vault: String,
    #[arg(long, default_value_t = 100)]
    players: u64,
    #[arg(long, default_value_t = 5)]
    seconds: u64,
    /// Print only `granted <key> <purchase id>`, for each granted receipt
    #[arg(long)]
    acks: bool,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    let location = Location::from(&options.vault);
    let vault = Vault::open(&location)?;
    ctrlc::set_handler(|| INTERRUPTED.store(true, Ordering::Relaxed))?;

    let players = Players::builder(&vault, STORE)
        .defaults(Save::default())
        .product("coins_100", grant_coins)
        .build()?;

    let mut bots: Vec<_> = (1..=options.players).map(|id| players.join(id)).collect();
    let mut checkouts = Vec::new();
    let (mut saves, mut purchases) = (0, 0);
    let started = Instant::now();

    // Nothing in this loop waits for the disk.
    while started.elapsed().as_secs() < options.seconds && !INTERRUPTED.load(Ordering::Relaxed) {
        for index in 0..bots.len() {
            let (bot, partner) = (&bots[index], &bots[(index + 1) % bots.len()]);
            if !is_playing(bot) {
                continue;
            }
            let played = match fastrand::u8(..100) {
                0..3 => buy_sword(bot),
                3..5 if bots.len() > 1 && is_playing(partner) => sell_item(&players, bot, partner),
                5..7 => {
                    let receipt = Receipt::new(Uuid::new_v4(), bot.player(), "coins_100");
                    // Shops do send receipts twice. The goods still come once.
                    for _ in 0..fastrand::u8(1..=2) {
                        checkouts.push((players.process_receipt(receipt.clone()), receipt.clone()));
                    }
                    Ok(())
                }
                7 => {
                    // The rejoin queues behind the final save.
                    drop(bot.leave());
                    bots[index] = players.join(bot.player());
                    Ok(())
                }
                _ => bot.update(COINS, |coins| coins + 1).map(drop),
            };
            // A bot may be too poor, or another server may have just asked for it.
            if let Err(error) = played
                && !matches!(error.kind(), ErrorKind::Rejected | ErrorKind::Closed)
            {
                eprintln!("{error}");
            }
        }

        checkouts.retain_mut(|(answer, receipt)| {
            let Some(answer) = answer.try_take() else { return true };
            // Only a granted receipt is acknowledged. The shop sends the others again.
            if answer.is_ok() && options.acks {
                println!("granted {} {}", receipt.player.key(), receipt.id);
            }
            false
        });

        for event in players.events() {
            match event.kind {
                EventKind::Saved(_) => saves += 1,
                EventKind::Delivered(_) => purchases += 1,
                EventKind::LoadFailed(error) | EventKind::SaveFailed(error) => eprintln!("{error}"),
                _ => {}
            }
        }
        std::thread::sleep(TICK);
    }

    if let Err(failure) = vault.shutdown(Duration::from_secs(30)).wait() {
        failure.write_unsaved(STORE, File::create("unsaved.jsonl")?)?;
        return Err(format!(
            "{failure}; rescue them with `playervault import {STORE} unsaved.jsonl --overwrite`"
        )
        .into());
    }
    if !options.acks {
        println!(
            "{} players, {saves} saves and {purchases} purchases. All are saved. Try:",
            options.players
        );
        let tool = format!("cargo run --release -- --vault {location:?}");
        println!("  {tool} history {STORE} User_1");
        println!("  {tool} diff {STORE} User_1 1");
        println!("  {tool} restore {STORE} User_1 --version 1 --with-partners");
    }
    Ok(())
}

fn is_playing(bot: &Session) -> bool {
    bot.has_loaded() && !bot.has_errored() && !bot.has_ended()
}

/// The goods and the note that they were given are saved together, or not at all.
fn grant_coins(tx: &mut Transaction<'_>, receipt: &Receipt) -> playervault::Result<()> {
    tx.update(COINS, |coins| coins + 100 * u64::from(receipt.quantity))?;
    tx.push(PURCHASES, receipt.id.clone())
}

fn pay(tx: &mut Transaction<'_>, price: u64) -> playervault::Result<()> {
    let left = tx.get(COINS)?.unwrap_or(0).checked_sub(price);
    tx.set(COINS, left.ok_or_else(|| Error::rejected("too poor"))?)
}

/// No save can see the coins gone but the sword missing.
fn buy_sword(bot: &Session) -> playervault::Result<()> {
    bot.transact(|tx| {
        pay(tx, 50)?;
        tx.push(ITEMS, Item { id: Uuid::new_v4().to_string(), kind: "sword".into() })
    })
}

/// No crash can leave the item with both, or with neither. A refusal changes neither side.
fn sell_item(players: &Players, seller: &Session, buyer: &Session) -> playervault::Result<()> {
    let trade = players.trade([seller, buyer], |[seller, buyer]| {
        let item = seller.get("items/0")?.ok_or_else(|| Error::rejected("nothing to sell"))?;
        seller.remove("items/0")?;
        seller.update(COINS, |coins| coins + 20)?;
        pay(buyer, 20)?;
        buyer.push(ITEMS, item)
    });
    trade.map(drop)
}
