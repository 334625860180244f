//! A disk that fills up, first because of another program and then because of the vault.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use playervault::{ErrorKind, Retention, Retry, Session, Vault};

use super::{NOISE, Outcome, STEPS, Save, noise, players, require};

/// It refuses to fill a disk that has more room than this.
const MAX_BYTES: u64 = 256 << 20;

pub fn run(folder: &Path) -> Outcome {
    require(fs4::available_space(folder)? <= MAX_BYTES, "give a file system of at most 256 MiB")?;
    let (directory, ballast) = (folder.join("vault"), folder.join("ballast"));
    let open = || Vault::builder().retry(Retry::default().with_attempts(1)).open(&directory);
    let vault = open()?;
    let players = players(&vault)?;
    let saved_steps = || {
        Ok::<_, playervault::Error>(
            players.store().get::<Save>("User_1").wait()?.map(|save| save.steps),
        )
    };
    let ada = players.join(1);
    ada.loaded().wait()?;
    (0..100).try_for_each(|_| step(&ada))?;

    let filled = io::copy(&mut io::repeat(1).take(MAX_BYTES), &mut File::create(&ballast)?);
    require(filled.is_err(), "the ballast did not fill the disk")?;
    let last = step_until_full(&ada)?;
    require(saved_steps()? == Some(last), "the last save does not load")?;
    fs::remove_file(&ballast)?;
    save_soon(&ada)?;
    require(saved_steps()? == Some(last + 1), "the failed change was not saved later")?;
    println!("another program filled the disk after {last} saves, and saving resumed with room");

    let last = step_until_full(&ada)?;
    require(saved_steps()? == Some(last), "the last save does not load")?;
    players.store().set_retention(Retention::default().keep_for(Duration::ZERO)).wait()?;
    vault.compact().wait()?;
    save_soon(&ada)?;
    (0..100).try_for_each(|_| step(&ada))?;
    println!("the vault filled the disk after {last} saves, and compaction made room");

    vault.shutdown(Duration::from_secs(30)).wait()?;
    require(open()?.verify().wait()?.is_sound(), "the vault is damaged")
}

fn step(session: &Session) -> playervault::Result<()> {
    session.update(STEPS, |steps| steps + 1)?;
    session.set(NOISE, noise(2000))?;
    session.save().wait()
}

/// Returns the steps in the last save that worked. One more is then unsaved.
fn step_until_full(session: &Session) -> playervault::Result<u64> {
    loop {
        match step(session) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::DiskFull => {
                return Ok(session.get(STEPS)?.unwrap_or(0) - 1);
            }
            Err(error) => return Err(error),
        }
    }
}

/// A compaction that began on the full disk may still have the reserve.
fn save_soon(session: &Session) -> playervault::Result<()> {
    for _ in 0..100 {
        if session.save().wait().is_ok() {
            break;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    session.save().wait()
}
