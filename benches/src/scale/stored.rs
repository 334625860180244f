//! `stored`: what grows with the number of stored players, and how long opening takes.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::{Run, quantile};
use crate::engines::{Access, Door, Engine, OurEngine, RedbEngine, Shape, Version, key};
use crate::measure::{IN_FLIGHT, drive, resident_bytes};
use crate::records::{Player, Save};

const SHAPE: Shape = Shape { record_bytes: 1 << 10, in_flight: IN_FLIGHT, access: Access::Writes };
const TOUCHED: usize = 20_000;

pub fn measure(run: &mut Run) -> Result<()> {
    for (size, count) in [("100k", run.scaled(100_000)), ("1m", run.scaled(1_000_000))] {
        let folder = run.folder.join(size);
        let killed = open_after_a_kill::<OurEngine>(&folder, count, 1)?;
        run.note(format_args!("open_after_kill_{size}_ms"), killed);
        let killed =
            open_after_a_kill::<RedbEngine>(&run.folder.join(format!("redb-{size}")), count, 1)?;
        run.note_for(RedbEngine::NAME, format_args!("open_after_kill_{size}_ms"), killed);

        let before = resident_bytes();
        let (engine, opening) = open::<OurEngine>(&folder)?;
        run.note(format_args!("open_{size}_ms"), opening);
        let (mut saves, mut joins) = (Vec::new(), Vec::new());
        for _ in 0..5 {
            saves.push(save(&engine, &pick(count, &mut run.rng), &mut run.rng)?);
            joins.push(join(&engine, &pick(count, &mut run.rng), &mut run.rng)?);
        }
        run.note(format_args!("save_{size}_ops_per_s"), quantile(saves, 0.5));
        run.note(format_args!("join_{size}_ops_per_s"), quantile(joins, 0.5));
        run.note(
            format_args!("memory_{size}_bytes"),
            resident_bytes().saturating_sub(before) as f64,
        );
        engine.close()?;
    }
    let (folder, count) = (run.folder.join("history"), run.scaled(100_000));
    let killed = open_after_a_kill::<OurEngine>(&folder, count, 10)?;
    run.note("open_after_kill_100k_of_10_versions_ms", killed);
    let (engine, opening) = open::<OurEngine>(&folder)?;
    run.note("open_100k_of_10_versions_ms", opening);
    engine.close()
}

/// Until the first read has an answer, in milliseconds.
fn open<E: Engine>(folder: &Path) -> Result<(E, f64)> {
    let start = Instant::now();
    let engine = E::open(folder, SHAPE)?;
    engine.read(&key(0), Version::Latest)?.context("the first player is missing")?;
    Ok((engine, start.elapsed().as_secs_f64() * 1e3))
}

fn open_after_a_kill<E: Engine>(folder: &Path, count: usize, versions: usize) -> Result<f64> {
    std::fs::create_dir(folder)?;
    let mut filler = Command::new(std::env::current_exe()?);
    filler.args(["--fill", E::NAME, &count.to_string(), &versions.to_string()]).arg(folder);
    let mut filler = filler.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let said = BufReader::new(filler.stdout.take().context("it has no output")?).lines().next();
    filler.kill()?;
    filler.wait()?;
    ensure!(said.is_some(), "the process that fills the store has failed");
    let (engine, opening) = open::<E>(folder)?;
    engine
        .read(&key(count - 1), Version::Number(versions as u64))?
        .context("the last save is missing")?;
    engine.close().map(|()| opening)
}

/// The other process of [`open_after_a_kill`]. It ends with its input, and so with its parent.
pub fn fill_until_killed(arguments: &[String]) -> Result<()> {
    fn fill<E: Engine>(folder: &Path, count: usize, versions: usize) -> Result<()> {
        let (engine, mut rng) = (E::open(folder, SHAPE)?, Rng::with_seed(1));
        let mut saves: Vec<_> =
            (0..1000).map(|_| Save::random(SHAPE.record_bytes, &mut rng)).collect::<Result<_>>()?;
        drive(16 * IN_FLIGHT, 0..count * versions, |turn| {
            let save = &mut saves[turn % count % 1000];
            save.coins += 1;
            Ok(engine.save(&key(turn % count), E::input(save.encode(SHAPE.record_bytes)?)?))
        })?;
        println!("filled");
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
        Ok(())
    }
    let [engine, count, versions, folder] = arguments else {
        anyhow::bail!("--fill takes four values")
    };
    let fill = if engine == RedbEngine::NAME { fill::<RedbEngine> } else { fill::<OurEngine> };
    fill(folder.as_ref(), count.parse()?, versions.parse()?)
}

/// Different players out of `count`.
fn pick(count: usize, rng: &mut Rng) -> Vec<usize> {
    let mut picked = rng.choose_multiple(0..count, TOUCHED.min(count / 5));
    rng.shuffle(&mut picked);
    picked
}

fn save(engine: &OurEngine, players: &[usize], rng: &mut Rng) -> Result<f64> {
    let input = OurEngine::input(Save::random(SHAPE.record_bytes, rng)?.encode(0)?)?;
    Ok(drive(IN_FLIGHT, players.iter(), |player| Ok(engine.save(&key(*player), input.clone())))?
        .ops_per_s)
}

fn join(engine: &OurEngine, players: &[usize], rng: &mut Rng) -> Result<f64> {
    let [field, ..] = Save::random(SHAPE.record_bytes, rng)?.pick_changes(rng);
    Ok(engine.door::<Save>()?.pass(players, |_| &field)?.ops_per_s)
}
