//! `paths`: a get and a set on a live player, beside a map behind a mutex.

use std::collections::HashMap;
use std::hint::black_box;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use playervault::Vault;

use super::{DEADLINE, Run, join_all, quantile};

const PATH: &str = "stats/experience";
/// A game drains the events once a tick, which is timed too.
const CALLS_PER_TICK: u64 = 1000;

pub fn measure(run: &mut Run) -> Result<()> {
    let ticks = run.scaled(1000);
    for (size, bytes) in [("4k", 4 << 10), ("1m", 1 << 20)] {
        let vault = Vault::open(run.folder.join(size))?;
        run.fill(&vault, 1, bytes)?;
        let (players, sessions) = join_all(&vault, 1)?;
        let drain = || players.events().for_each(drop);
        let set = time(ticks, drain, |number| Ok(sessions[0].set(PATH, number)?))?;
        let get = time(ticks, drain, |_| Ok(black_box(sessions[0].get::<u64>(PATH)).map(drop)?))?;
        ensure!(sessions[0].get(PATH)? == Some(CALLS_PER_TICK - 1), "the field is wrong");
        run.note(format_args!("get_{size}_ns"), get);
        run.note(format_args!("set_{size}_ns"), set);
        vault.shutdown(DEADLINE).wait()?;
    }
    let map = Mutex::new(HashMap::from([(PATH.to_owned(), 0)]));
    let map = || black_box(&map).lock().map_err(|_| anyhow!("a thread panicked"));
    let set = time(
        ticks,
        || (),
        |number| {
            map()?.get_mut(black_box(PATH)).map(|value| *value = number).context("it is missing")
        },
    )?;
    let get = time(
        ticks,
        || (),
        |_| black_box(map()?.get(black_box(PATH)).copied()).map(drop).context("it is missing"),
    )?;
    run.note_for("mutex-hashmap", "get_ns", get);
    run.note_for("mutex-hashmap", "set_ns", set);
    Ok(())
}

/// Nanoseconds for a call, in the median tick.
fn time(ticks: usize, after_tick: impl Fn(), call: impl Fn(u64) -> Result<()>) -> Result<f64> {
    let tick = |_| {
        let start = Instant::now();
        (0..CALLS_PER_TICK).try_for_each(&call)?;
        after_tick();
        Ok(start.elapsed().as_nanos() as f64 / CALLS_PER_TICK as f64)
    };
    Ok(quantile((0..ticks).map(tick).collect::<Result<_>>()?, 0.5))
}
