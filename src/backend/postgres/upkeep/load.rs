//! Fills an empty vault from another backend's dump, in one transaction.

use std::mem;
use std::sync::Arc;

use pollster::block_on;

use super::super::connection::Connection;
use super::super::connector::Connector;
use super::super::head::{Head, Key, Latest, RecordHead};
use super::super::rows::{
    Described, HeadRow, UsageRow, VersionRow, check_fits_an_index, new_token, seal,
};
use super::super::{Url, schema};
use super::dump::dump_within;
use super::session::Session;
use crate::backend::history::{Body, Chain, Encoded, Expired, Stored};
use crate::backend::io_thread::IoThread;
use crate::backend::transfer::{Dump, Item, Items, Unfinished};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, Random, Time};
use crate::record::{Address, Revision};
use crate::value::Document;

const STATEMENT_BYTES: usize = 4 << 20;
/// What a row counts for beside its value.
const ROW_BYTES: usize = 256;
const INSERT: &str = "
    with keys as (insert into heads select * from unnest($1::heads[])),
        history as (insert into versions select * from unnest($2::versions[]))
    select count_usage($3)";

struct Loading {
    /// Dropping it rolls everything back.
    session: Arc<Session>,
    io: IoThread,
    random: Random,
    unsent: Rows,
    record: Record,
}

#[derive(Default)]
struct Rows {
    heads: Vec<HeadRow>,
    versions: Vec<VersionRow>,
    usage: Vec<UsageRow>,
    bytes: usize,
}

/// The record whose versions are coming.
struct Record {
    address: Address,
    since: Time,
    expired: Expired,
    latest: Option<Latest>,
}

pub(in super::super::super) fn load(
    url: &Arc<Url>,
    items: Items<'_>,
    host: &Host,
) -> Result<Box<dyn Unfinished>> {
    let (io, connector) = (IoThread::start("playervault-postgres")?, Connector::new(url.clone())?);
    let session = Arc::new(block_on(io.run(Session::open(Arc::new(connector))))?);
    let (since, expired, latest) = Default::default();
    let record = Record { address: Address::lowest(), since, expired, latest };
    let (random, host) = (host.random.clone(), host.clone());
    let mut loading = Loading { session, io, random, unsent: Rows::default(), record };
    loading.run(|session| async move { session.step(begin(&session.connection, &host)).await })?;
    for item in items {
        loading.add(item?)?;
        if loading.unsent.bytes >= STATEMENT_BYTES {
            loading.flush()?;
        }
    }
    loading.flush()?;
    Ok(Box::new(loading))
}

/// The tables are made in the same transaction, so a copy that fails leaves no vault.
async fn begin(connection: &Connection, host: &Host) -> Result<()> {
    schema::begin_and_create(connection, host).await?;
    let refuse_unless_empty = || async {
        match connection.query::<()>("select from heads limit 1", &[]).await?.len() {
            0 => Ok(()),
            _ => Err(Error::invalid("there is a vault with data in it already")),
        }
    };
    // Before the lock too, which would hold up the game servers of a vault that is in use.
    refuse_unless_empty().await?;
    connection.script("lock table heads in exclusive mode").await?;
    refuse_unless_empty().await?;
    schema::check_is_durable(connection).await
}

impl Loading {
    fn run<Work>(&self, work: impl FnOnce(Arc<Session>) -> Work) -> Result<()>
    where
        Work: Future<Output = Result<()>> + Send + 'static,
    {
        block_on(self.io.run(work(self.session.clone())))
    }

    fn add(&mut self, item: Item) -> Result<()> {
        let token = new_token(&self.random);
        let revision = Revision(token.unsigned_abs());
        self.unsent.bytes += ROW_BYTES;
        match item {
            Item::Clock(ageing) => self.run(|session| async move {
                session
                    .query::<()>("update vault set ageing = $1", &[&seal(&ageing)])
                    .await
                    .map(drop)
            })?,
            Item::Damage(error) => return Err(error),
            Item::Entry { address, time, expires, value } => {
                check_fits_an_index(&address).map_err(|error| error.about(&address))?;
                let value = value.unwrap_or_default();
                self.unsent.bytes += value.len();
                let head = Some(Head::Entry { revision, time, lapses: expires, value });
                self.unsent.heads.push(
                    Key { stamp: token, tended: token, head, ..Key::default() }.to_row(&address),
                );
            }
            Item::Record { address, since, expired } => {
                check_fits_an_index(&address).map_err(|error| error.about(&address))?;
                self.record = Record { address, since, expired, latest: None };
            }
            Item::Version(version) => self.add_version(version),
            Item::RecordEnd { time, pins } => {
                let Record { address, since, expired, latest } = &mut self.record;
                let count = |latest: &Latest| UsageRow::change(address, None, &latest.info, *since);
                self.unsent.usage.extend(latest.as_ref().map(count));
                let record = RecordHead { revision, time, lock: None, pins, latest: latest.take() };
                let key = Key {
                    stamp: token,
                    tended: token,
                    head: Some(Head::Record(record.into())),
                    expired: *expired,
                };
                self.unsent
                    .heads
                    .push(HeadRow { expired: Some(seal(expired)), ..key.to_row(address) });
            }
        }
        Ok(())
    }

    fn add_version(&mut self, Stored { info, until, body, .. }: Stored) {
        let (form, body) = match body {
            Body::Whole(value) => {
                let Encoded { form, body, .. } = Encoded::of(Document::trusted(value), None);
                (form, body)
            }
            body => body.into_parts(),
        };
        let Record { address, since, latest, .. } = &mut self.record;
        let chain: Chain = latest.as_ref().map(|latest| latest.chain).unwrap_or_default();
        let (chain, described) =
            (chain.after(form, body.len() as u64), Described::new(info, until, form, &body));
        self.unsent.bytes += body.len() + described.info.metadata.len();
        self.unsent.versions.push(described.row(address, body));
        *latest = Some(Latest { info: described.info, chain, since: *since });
    }

    fn flush(&mut self) -> Result<()> {
        let Rows { heads, versions, usage, .. } = mem::take(&mut self.unsent);
        self.run(|session| async move {
            session.query::<()>(INSERT, &[&heads, &versions, &usage]).await.map(drop)
        })
    }
}

impl Unfinished for Loading {
    fn dump(&mut self) -> Result<Dump> {
        Ok(dump_within(&self.io, self.session.clone()))
    }

    fn conclude(self: Box<Self>, outcome: Result<()>) -> Result<()> {
        outcome?;
        self.run(|session| async move { session.script("commit").await }).map_err(|error| match error.kind() {
ErrorKind::OutcomeUnknown => error.about("the whole copy may be there, but is not known to be safe; drop its schema and copy again"),
_ => error })
    }
}
