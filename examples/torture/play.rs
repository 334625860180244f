//! The load. A line is printed only once the vault has acknowledged what it says.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use playervault::{Error, Players, Receipt, Retention, Session, Store, Vault};

use super::{ACCOUNTS, NOISE, Outcome, STEPS, noise, players};

const PLAYERS: u64 = 100;

pub fn run(directory: &Path, time: Duration) -> Outcome {
    let (vault, end) = (Vault::open(directory)?, Instant::now() + time);
    let (players, bank) = (players(&vault)?, vault.store("Bank")?);
    for store in [players.store(), &bank] {
        store.set_retention(Retention::default().keep_for(Duration::from_secs(1))).wait()?;
    }
    let sessions: Vec<_> = (1..=PLAYERS).map(|id| players.join(id)).collect();
    sessions.iter().try_for_each(|session| session.loaded().wait())?;

    thread::scope(|scope| {
        scope.spawn(|| {
            while Instant::now() < end {
                println!("compacting");
                println!("compacted {}", vault.compact().wait().is_ok());
            }
        });
        while Instant::now() < end {
            // A full disk fails a round, and the next one tries again.
            let _ = save_all(&sessions)
                .and_then(|()| buy(&players))
                .and_then(|()| transfer(&vault, &bank));
        }
    });
    Ok(())
}

fn save_all(sessions: &[Session]) -> playervault::Result<()> {
    let mut saves = Vec::new();
    for (id, session) in (1..).zip(sessions) {
        session.update(STEPS, |steps| steps + 1)?;
        if fastrand::u8(..8) == 0 {
            session.set(NOISE, noise(1000))?;
        }
        saves.push((id, session.get(STEPS)?.unwrap_or(0), session.save()));
    }
    saves
        .into_iter()
        .try_for_each(|(id, steps, save)| save.wait().map(|()| println!("saved User_{id} {steps}")))
}

fn buy(players: &Players) -> playervault::Result<()> {
    let (player, id) = (fastrand::u64(1..=PLAYERS), format!("{:016x}", fastrand::u64(..)));
    let twice = [(); 2].map(|()| players.process_receipt(Receipt::new(&id, player, "sword")));
    for answer in twice {
        answer.wait().map_err(|refusal| refusal.reason)?;
        println!("granted User_{player} {id}");
    }
    Ok(())
}

fn transfer(vault: &Vault, bank: &Store) -> playervault::Result<()> {
    let (from, amount) = (fastrand::usize(..ACCOUNTS.len()), fastrand::i64(1..100));
    let keys = [from, (from + 1) % ACCOUNTS.len()].map(|account| ACCOUNTS[account]);
    let transfer = vault.transform(keys.map(|key| (bank, key)), move |entries| {
        for (entry, change) in entries.iter_mut().zip([-amount, amount]) {
            entry.set(&(entry.get::<i64>()?.unwrap_or(0) + change))?;
        }
        Ok::<_, Error>(entries[0].info().map(|before| before.version()))
    });
    if let Some(version) = transfer.wait()?.filter(|_| fastrand::u8(..50) == 0) {
        bank.pin(keys[0], version).wait()?;
        println!("pinned {} {version}", keys[0]);
    }
    Ok(())
}
