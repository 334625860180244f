//! How long a game's saves take while `serve` owns the vault, with and without clients that misbehave.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use playervault::{Players, Role, Session, Vault};
use tempfile::TempDir;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::TcpStream;
use tokio::runtime::Builder;

use crate::servers::Server;

const OF_EACH_KIND: usize = 32;
const ROUNDS: usize = 3;
const MEASURED: Duration = Duration::from_secs(2);
const BETWEEN_SAVES: Duration = Duration::from_millis(2);

pub fn run() -> Result<()> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let server = Server::serve(folder.path(), "")?;
    let game = Vault::builder().role(Role::Client).open(&folder)?;
    let players = Players::builder(&game, "Players").build()?;
    let player = players.join(1);
    player.loaded().wait()?;

    let (mut alone, mut beside) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        time_saves(&player, &mut alone)?;
        let clients = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let requests = bad_requests(&server.key).into_iter().flat_map(|it| vec![it; OF_EACH_KIND]);
        let start = |request| clients.spawn(keep_sending(server.address.clone(), request));
        let running = Vec::from_iter(requests.map(start));
        time_saves(&player, &mut beside)?;
        ensure!(running.iter().all(|client| !client.is_finished()), "a bad client has given up");
    }
    println!("| a player's save | median | p99 |\n|---|---:|---:|");
    for (name, mut times) in [("alone", alone), ("beside bad clients", beside)] {
        times.sort();
        let [median, p99] = [50, 99].map(|percent| times[times.len() * percent / 100]);
        println!("| {name} | {median:.1?} | {p99:.1?} |");
    }
    println!();
    Ok(())
}

fn time_saves(player: &Session, times: &mut Vec<Duration>) -> Result<()> {
    let started = Instant::now();
    while started.elapsed() < MEASURED {
        player.set("coins", fastrand::u32(..))?;
        let asked = Instant::now();
        player.save().wait()?;
        times.push(asked.elapsed());
        std::thread::sleep(BETWEEN_SAVES);
    }
    Ok(())
}

/// A wrong key, an oversize body, broken JSON, and headers that never end.
fn bad_requests(key: &str) -> [String; 4] {
    let start =
        "POST /cloud/v2/universes/1/data-stores/P/entries?id=k HTTP/1.1\r\nconnection: close";
    [
        format!("{start}\r\nx-api-key: wrong\r\n\r\n"),
        format!("{start}\r\nx-api-key: {key}\r\ncontent-length: 99999999\r\n\r\n{:60000}", ""),
        format!("{start}\r\nx-api-key: {key}\r\ncontent-length: 4096\r\n\r\n{:4096}", "{"),
        start.into(),
    ]
}

/// Again as soon as it has its answer.
async fn keep_sending(address: String, request: String) -> std::io::Result<()> {
    loop {
        let mut stream = TcpStream::connect(&address).await?;
        stream.write_all(request.as_bytes()).await?;
        copy(&mut stream, &mut sink()).await?;
    }
}
