//! Tells all that a vault holds, as of one snapshot.

use std::pin::pin;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::mpsc::{self, Sender};

use super::super::connection::Connection;
use super::super::database::Database;
use super::super::failure::passing;
use super::super::head::{Head, Key};
use super::super::pool::PATIENCE;
use super::super::rows::{HeadRow, VersionRow, due_after, unseal};
use crate::backend::history::{Mark, Stored};
use crate::backend::io_thread::IoThread;
use crate::backend::transfer::{Chunker, Dump, Item, dump_from, reader_gone};
use crate::error::Result;
use crate::host::Time;
use crate::record::{Address, Reserved};

const HEADS: &str = "select h from heads h where address > $1 order by address limit 512";
const VERSIONS: &str =
    "select v from versions v where address between $1 and $2 order by address, number";

struct Teller {
    chunker: Chunker,
    to: Sender<Vec<Item>>,
    /// The current record's last version so far, and the number that must come after it.
    last: Mark,
    due: Option<u64>,
}

pub(in super::super) fn dump(io: &IoThread, database: Arc<Database>) -> Dump {
    let (to, chunks) = mpsc::channel(2);
    let tell = async move {
        let (pool, connection) = (&database.pool, database.pool.connector.connect().await?);
        connection.script("begin isolation level repeatable read, read only").await?;
        tell_all(&connection, to).await?;
        connection.script("commit").await?;
        pool.within(PATIENCE, &connection, pool.await_standby(&connection)).await
    };
    dump_from(chunks, io.run(async { tell.await.map_err(passing) }))
}

/// What the transaction that is open on `connection` sees.
pub(super) fn dump_within(io: &IoThread, connection: Arc<Connection>) -> Dump {
    let (to, chunks) = mpsc::channel(2);
    dump_from(chunks, io.run(async move { tell_all(&connection, to).await.map_err(passing) }))
}

async fn tell_all(connection: &Connection, to: Sender<Vec<Item>>) -> Result<()> {
    let mut teller = Teller { chunker: Chunker::default(), to, last: Mark::default(), due: None };
    let (ageing,): (Vec<u8>,) = connection.query_one("select ageing from vault", &[]).await?;
    teller.tell(Item::Clock(unseal(&ageing).unwrap_or_default())).await?;
    let mut after = Vec::new();
    loop {
        let heads: Vec<(HeadRow,)> = connection.query(HEADS, &[&after]).await?;
        let Some(((first,), (last,))) = heads.first().zip(heads.last()) else { break };
        let versions = connection.stream(VERSIONS, &[&first.address, &last.address]).await?;
        let mut versions = pin!(versions.map_ok(|(row,): (VersionRow,)| row).peekable());
        for (row,) in &heads {
            let key = teller.begin(row).await?;
            let is_due = |next: &Result<VersionRow>| {
                !next.as_ref().is_ok_and(|next| next.address > row.address)
            };
            while let Some(version) = versions.as_mut().next_if(is_due).await.transpose()? {
                if key.is_some() && version.address == row.address {
                    teller.version(version.into_stored()).await?;
                }
            }
            if let Some(key) = key {
                teller.end(key).await?;
            }
        }
        after = last.address.clone();
    }
    teller.to.send(teller.chunker.rest()).await.map_err(|_| reader_gone())
}

impl Teller {
    async fn tell(&mut self, item: Item) -> Result<()> {
        let Some(chunk) = self.chunker.push(item) else { return Ok(()) };
        self.to.send(chunk).await.map_err(|_| reader_gone())
    }

    /// Returns the key if it is a record whose versions are to follow.
    async fn begin(&mut self, row: &HeadRow) -> Result<Option<Key>> {
        let address: Address = row.address();
        if address.is_in(Reserved::Leases) {
            return Ok(None);
        }
        let key = match Key::of(Some(row)) {
            Ok(key) => key,
            Err(error) => self.tell(Item::Damage(error)).await.map(|()| Key::default())?,
        };
        if row.updated.is_some() {
            let since = key.latest().map(|latest| latest.since).unwrap_or_default();
            (self.last, self.due) = (Mark::default(), None);
            self.tell(Item::Record { address, since, expired: key.expired }).await?;
            return Ok(Some(key));
        }
        if row.lapses.is_some() {
            let (time, value) = match key.head {
                Some(Head::Entry { time, value, .. }) => (time, Some(value)),
                _ => (Time::default(), None),
            };
            self.tell(Item::Entry { address, time, value }).await?;
        }
        Ok(None)
    }

    async fn version(&mut self, version: Stored) -> Result<()> {
        self.lose(self.due, version.info.number.saturating_sub(1)).await?;
        (self.last, self.due) = (version.last(), due_after(&version));
        self.tell(Item::Version(version)).await
    }

    async fn end(&mut self, key: Key) -> Result<()> {
        let newest = key.latest().map_or(0, |latest| latest.info.number);
        self.lose(Some(self.last.number + 1), newest).await?;
        let record = key.record().cloned().unwrap_or_default();
        self.tell(Item::RecordEnd { time: record.time, pins: record.pins }).await
    }

    /// Tells of versions whose rows are missing.
    async fn lose(&mut self, first: Option<u64>, last: u64) -> Result<()> {
        let Some(number) = first.filter(|first| *first <= last) else { return Ok(()) };
        let first = Mark { number, time: self.last.time.next() };
        self.tell(Item::Version(Stored::lost(first, Mark { number: last, ..first }))).await
    }
}
