//! Tries a vault on a real machine: kill it, cut its power or fill its disk, and check what is left.
//!
//! `docs/reliability.md` says how to run it.

mod check;
mod fill;
mod play;

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use playervault::{Field, Players, Vault};
use serde::{Deserialize, Serialize};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[derive(Parser)]
enum Command {
    /// Save, buy, transfer, pin and compact without pause, and print each acknowledgement
    Play {
        vault: PathBuf,
        #[arg(default_value_t = 60)]
        seconds: u64,
    },
    /// Check that the vault is sound, and has all that `play` printed
    Check { vault: PathBuf, acknowledgements: PathBuf },
    /// Fill the small file system that `folder` is on, and check that saving stops and resumes
    Fill { folder: PathBuf },
}

#[derive(Default, Serialize, Deserialize)]
struct Save {
    /// Only ever rises.
    steps: u64,
    purchases: Vec<String>,
    noise: Vec<u32>,
}

const STEPS: Field<u64> = Field::new("steps");
const PURCHASES: Field<Vec<String>> = Field::new("purchases");
const NOISE: Field<Vec<u32>> = Field::new("noise");
/// Transfers between these keys of the store `Bank` keep their sum at 0.
const ACCOUNTS: [&str; 4] = ["a", "b", "c", "d"];

fn players(vault: &Vault) -> playervault::Result<Players> {
    Players::builder(vault, "PlayerData")
        .defaults(Save::default())
        .product("sword", |tx, receipt| {
            tx.update(PURCHASES, |mut purchases| {
                purchases.push(receipt.id.clone());
                purchases
            })
        })
        .build()
}

fn noise(numbers: usize) -> Vec<u32> {
    (0..numbers).map(|_| fastrand::u32(..)).collect()
}

fn require(holds: bool, otherwise: impl std::fmt::Display) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.to_string().into()) }
}

fn main() -> Outcome {
    match Command::parse() {
        Command::Play { vault, seconds } => play::run(&vault, Duration::from_secs(seconds)),
        Command::Check { vault, acknowledgements } => check::run(&vault, &acknowledgements),
        Command::Fill { folder } => fill::run(&folder),
    }
}
