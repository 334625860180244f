//! Tells all that a vault holds, as of one snapshot.

use std::pin::pin;
use std::sync::Arc;

use futures_util::TryStreamExt;
use tokio::sync::mpsc::{self, Sender};

use super::super::connection::only;
use super::super::database::Database;
use super::super::failure::passing;
use super::super::head::{Head, Key};
use super::super::rows::{HeadRow, VersionRow, address_of, due_after, unseal};
use super::session::Session;
use crate::backend::corrupt;
use crate::backend::history::{Mark, Stored};
use crate::backend::io_thread::IoThread;
use crate::backend::transfer::{Chunker, Dump, Item, dump_from, reader_gone};
use crate::error::Result;
use crate::host::Time;
use crate::record::Reserved;

const HEADS: &str = "select h from heads h where address > $1 order by address limit 512";
const VERSIONS: &str =
    "select v from versions v where address > $1 and address <= $2 order by address, number";
/// No UTF-8 has this byte.
const AFTER_ALL: &[u8] = &[0xff];

struct Teller {
    chunker: Chunker,
    to: Sender<Vec<Item>>,
    record: Option<OpenRecord>,
}

/// The record whose versions are being told.
struct OpenRecord {
    address: Vec<u8>,
    key: Key,
    /// Its last version so far, and the number that must come after that.
    last: Mark,
    due: Option<u64>,
}

pub(in super::super) fn dump(io: &IoThread, database: Arc<Database>) -> Dump {
    let (to, chunks) = mpsc::channel(2);
    let tell = async move {
        let session = Session::open(database.pool.connector.clone()).await?;
        session.script("begin isolation level repeatable read, read only").await?;
        tell_all(&session, to).await?;
        session.script("commit").await?;
        session.step(database.pool.await_standby(&session.connection)).await
    };
    dump_from(chunks, io.run(async { tell.await.map_err(passing) }))
}

/// What the transaction that is open in `session` sees.
pub(super) fn dump_within(io: &IoThread, session: Arc<Session>) -> Dump {
    let (to, chunks) = mpsc::channel(2);
    dump_from(chunks, io.run(async move { tell_all(&session, to).await.map_err(passing) }))
}

async fn tell_all(session: &Session, to: Sender<Vec<Item>>) -> Result<()> {
    let mut teller = Teller { chunker: Chunker::default(), to, record: None };
    let (ageing,): (Vec<u8>,) = only(session.query("select ageing from vault", &[]).await?)?;
    teller.tell(Item::Clock(unseal(&ageing).unwrap_or_default())).await?;
    let mut after = Vec::new();
    while after != AFTER_ALL {
        let heads: Vec<(HeadRow,)> = session.query(HEADS, &[&after]).await?;
        let through = heads.last().map_or(AFTER_ALL.into(), |(last,)| last.address.clone());
        let mut heads = heads.into_iter().map(|(row,)| row).peekable();
        let mut versions =
            pin!(session.step(session.connection.stream(VERSIONS, &[&after, &through])).await?);
        while let Some((version,)) = session.step(versions.try_next()).await? {
            let VersionRow { address, .. } = &version;
            while let Some(head) = heads.next_if(|head| head.address <= *address) {
                teller.head(head).await?;
            }
            teller.version(version).await?;
        }
        for head in heads {
            teller.head(head).await?;
        }
        after = through;
    }
    teller.end_record().await?;
    teller.to.send(teller.chunker.rest()).await.map_err(|_| reader_gone())
}

impl Teller {
    async fn tell(&mut self, item: Item) -> Result<()> {
        let Some(chunk) = self.chunker.push(item) else { return Ok(()) };
        self.to.send(chunk).await.map_err(|_| reader_gone())
    }

    async fn head(&mut self, row: HeadRow) -> Result<()> {
        self.end_record().await?;
        let address = address_of(&row.address);
        if address.is_in(Reserved::Leases) {
            return Ok(());
        }
        let key = match Key::of(Some(&row)) {
            Ok(key) => key,
            Err(error) => self.tell(Item::Damage(error)).await.map(|()| Key::default())?,
        };
        match (row.updated, row.lapses, &key.head) {
            (Some(_), ..) => self.begin_record(row.address, key).await,
            (_, Some(_), Some(Head::Entry { time, lapses, value, .. })) => {
                let value = Some(value.clone());
                self.tell(Item::Entry { address, time: *time, expires: *lapses, value }).await
            }
            (_, Some(_), _) => {
                let time = Time::default();
                self.tell(Item::Entry { address, time, expires: None, value: None }).await
            }
            _ => Ok(()),
        }
    }

    async fn begin_record(&mut self, address: Vec<u8>, key: Key) -> Result<()> {
        let since = key.latest().map(|latest| latest.since).unwrap_or_default();
        self.tell(Item::Record { address: address_of(&address), since, expired: key.expired })
            .await?;
        self.record = Some(OpenRecord { address, key, last: Mark::default(), due: None });
        Ok(())
    }

    async fn version(&mut self, row: VersionRow) -> Result<()> {
        if self.record.as_ref().is_none_or(|record| record.address != row.address) {
            self.end_record().await?;
            let missing =
                corrupt(format_args!("the row of the {} is missing", address_of(&row.address)));
            self.tell(Item::Damage(missing)).await?;
            self.begin_record(row.address.clone(), Key::default()).await?;
        }
        let (version, mut missing) = (row.into_stored(), None);
        if let Some(record) = &mut self.record {
            missing = record.lost(record.due, version.info.number.saturating_sub(1));
            (record.last, record.due) = (version.last(), due_after(&version));
        }
        for version in missing.into_iter().chain([version]) {
            self.tell(Item::Version(version)).await?;
        }
        Ok(())
    }

    async fn end_record(&mut self) -> Result<()> {
        let Some(record) = self.record.take() else { return Ok(()) };
        let newest = record.key.latest().map_or(0, |latest| latest.info.number);
        if let Some(missing) = record.lost(Some(record.last.number + 1), newest) {
            self.tell(Item::Version(missing)).await?;
        }
        let head = record.key.record().cloned().unwrap_or_default();
        self.tell(Item::RecordEnd { time: head.time, pins: head.pins }).await
    }
}

impl OpenRecord {
    /// Stands for the versions from `first` to `last`, whose rows are missing, if there are any.
    fn lost(&self, first: Option<u64>, last: u64) -> Option<Stored> {
        let first =
            Mark { number: first.filter(|first| *first <= last)?, time: self.last.time.next() };
        Some(Stored::lost(first, Mark { number: last, ..first }))
    }
}
