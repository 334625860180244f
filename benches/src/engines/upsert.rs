//! PostgreSQL as games use it: a pool of connections, and for each save one statement that upserts
//! the whole record and adds it to a history table.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow};
use bytes::Bytes;
use postgres::Client;

use super::peer::{Ack, Request, Structs};
use super::{Engine, Lobby, Shape, Version, schema};
use crate::records::Player;

/// Of 2 to 32 connections, and of lz4, pglz and no compression, these were the fastest at 64 KB.
const CONNECTIONS: usize = 16;
const TABLES: &str = "
    create table if not exists players (
        key text primary key, version bigint not null, value bytea compression lz4 not null);
    create table if not exists history (
        key text, version bigint, value bytea compression lz4 not null, primary key (key, version))";

const SAVE: &str = "
    with saved as (
        insert into players values ($1, 1, $2)
        on conflict (key) do update set version = players.version + 1, value = excluded.value
        returning key, version, value)
    insert into history select * from saved";

pub struct PooledUpsert {
    queue: Sender<Request<(String, Bytes)>>,
    pool: Vec<JoinHandle<Result<()>>>,
    reader: Mutex<Client>,
}

impl Engine for PooledUpsert {
    const NAME: &str = "postgres-upsert";

    type Input = Bytes;
    type Ticket = Ack;

    fn open(folder: &Path, _shape: Shape) -> Result<Self> {
        let mut reader = schema::connect(folder)?;
        reader.batch_execute(&format!(
            "create schema if not exists {}; {TABLES}",
            schema::name(folder)
        ))?;
        let (queue, requests) = mpsc::channel();
        let requests = Arc::new(Mutex::new(requests));
        let start = |_| {
            let (client, requests) = (schema::connect(folder)?, Arc::clone(&requests));
            Ok(thread::spawn(move || serve(client, &requests)))
        };
        let pool = (0..CONNECTIONS).map(start).collect::<Result<_>>()?;
        Ok(Self { queue, pool, reader: Mutex::new(reader) })
    }

    fn input(encoded: Bytes) -> Result<Bytes> {
        Ok(encoded)
    }

    fn save(&self, key: &str, value: Bytes) -> Ack {
        Request::send(&self.queue, (key.into(), value))
    }

    fn read(&self, key: &str, version: Version) -> Result<Option<Bytes>> {
        let mut reader = self.reader.lock().map_err(|_| anyhow!("a read panicked"))?;
        let row = match version {
            Version::Latest => {
                reader.query_opt("select value from players where key = $1", &[&key])?
            }
            Version::Number(number) => reader.query_opt(
                "select value from history where key = $1 and version = $2",
                &[&key, &number.cast_signed()],
            )?,
        };
        Ok(row.map(|row| row.try_get::<_, Vec<u8>>(0)).transpose()?.map(Bytes::from))
    }

    fn join<P: Player>(&self, players: &[P]) -> Result<impl Lobby<P>> {
        Structs::new(self, players)
    }

    fn close(self) -> Result<()> {
        drop(self.queue);
        let stop = |thread: JoinHandle<_>| {
            thread.join().map_err(|_| anyhow!("a connection's thread panicked"))?
        };
        self.pool.into_iter().try_for_each(stop)
    }

    fn stored_bytes(folder: &Path) -> Result<u64> {
        schema::stored_bytes(folder)
    }

    fn discard(folder: &Path) -> Result<()> {
        schema::discard(folder)
    }
}

fn serve(mut client: Client, requests: &Mutex<Receiver<Request<(String, Bytes)>>>) -> Result<()> {
    let save = client.prepare(SAVE)?;
    let next = || requests.lock().ok()?.recv().ok();
    while let Some(Request { save: (key, value), done }) = next() {
        let saved = client.execute(&save, &[&key, &&value[..]]);
        let _ = done.send(saved.map(drop).map_err(Into::into));
    }
    Ok(())
}
