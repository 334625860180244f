//! A server that sends one player's data to a client over TCP, without its private part.
//!
//! `cargo run --example replication`

use std::error::Error;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use playervault::{Document, Feed, Field, Mirror, MirrorEvent, Players, Vault};
use serde::{Deserialize, Serialize};

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

#[derive(Default, Serialize, Deserialize)]
struct Save {
    coins: u64,
    suspicion: u64,
}

const COINS: Field<u64> = Field::new("coins");
const SUSPICION: Field<u64> = Field::new("suspicion");

fn main() -> Outcome {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    let client = thread::spawn(move || client(address));
    server(listener.accept()?.0)?;
    client.join().map_err(|_| "the client panicked")?
}

fn server(mut connection: TcpStream) -> Outcome {
    let directory = tempfile::tempdir()?;
    let vault = Vault::open(&directory)?;
    let players = Players::builder(&vault, "PlayerData")
        .defaults(Save::default())
        .private(SUSPICION)
        .build()?;

    let ada = players.join(1);
    let mut feed = ada.feed();
    for _tick in 0..30 {
        if ada.has_loaded() {
            ada.update(COINS, |coins| coins + 1)?;
            ada.update(SUSPICION, |suspicion| suspicion + 7)?;
        }
        send(&mut feed, &mut connection)?;
        thread::sleep(Duration::from_millis(50));
    }
    ada.leave().wait()?;
    send(&mut feed, &mut connection)
}

/// TCP loses nothing, so there are no gaps. A real game would not write on its tick thread.
fn send(feed: &mut Feed, connection: &mut TcpStream) -> Outcome {
    if let Some(message) = feed.poll() {
        connection.write_all(&u32::try_from(message.len())?.to_be_bytes())?;
        connection.write_all(&message)?;
    }
    Ok(())
}

fn client(server: SocketAddr) -> Outcome {
    let (mut connection, mut mirror) = (TcpStream::connect(server)?, Mirror::new());
    while let Some(message) = receive(&mut connection)? {
        for event in mirror.apply(&message)? {
            match event {
                MirrorEvent::Changed(change) => {
                    println!("{} changed: {:?} coins", change.path, mirror.get(COINS)?.unwrap_or(0))
                }
                other => println!("{other:?}"),
            }
        }
    }
    println!(
        "All that the client knows: {}",
        mirror.get::<Document>("")?.ok_or("no data came")?.to_json()
    );
    Ok(())
}

/// `None` once the server has hung up.
fn receive(connection: &mut TcpStream) -> io::Result<Option<Vec<u8>>> {
    let mut len = [0; 4];
    match connection.read_exact(&mut len) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        outcome => outcome?,
    }
    let mut message = Vec::new();
    connection.take(u32::from_be_bytes(len).into()).read_to_end(&mut message)?;
    Ok(Some(message))
}
