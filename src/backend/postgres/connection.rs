//! One connection, on which no statement succeeds unless its commit is as safe as the server is set
//! up to make it.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, OnceLock};

use futures_util::{Stream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_postgres::error::Severity;
use tokio_postgres::types::{FromSqlOwned, ToSql};
use tokio_postgres::{AsyncMessage, CancelToken, Client, Config, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::failure::{connect_failure, failure, with_causes};
use crate::backend::corrupt;
use crate::backend::watchers::{Topic, Watchers};
use crate::error::{Error, ErrorKind, Result};

/// Whatever the database or the role says: commits wait for the disk and the standby, a wait that is
/// cut short is reported, and each statement of a function sees what has been committed. The plans
/// are made once, perhaps while the tables are empty, so they must not depend on sizes.
const SESSION: &str = "
    select set_config('synchronous_commit', case current_setting('synchronous_commit')
        when 'remote_apply' then 'remote_apply' else 'on' end, false);
    set client_min_messages = warning;
    set default_transaction_isolation = 'read committed';
    set plan_cache_mode = force_generic_plan;
    set enable_seqscan = off;
    set enable_bitmapscan = off;
    set jit = off";

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// It must be opened inside a runtime, and can then be used from any thread.
pub(super) struct Connection {
    client: Client,
    pub(super) schema: String,
    statements: Mutex<HashMap<&'static str, Statement>>,
    heard: Arc<Heard>,
    task: JoinHandle<()>,
}

/// What the server says unasked.
#[derive(Default)]
struct Heard {
    warning: Mutex<Option<String>>,
    watchers: OnceLock<Arc<Watchers>>,
}

/// The columns of a row, as a tuple.
pub(super) trait Columns: Sized {
    fn of(row: &Row) -> Result<Self, tokio_postgres::Error>;
}

macro_rules! columns {
    ($($type:ident $index:tt),*) => {
        impl<$($type: FromSqlOwned),*> Columns for ($($type,)*) {
            fn of(_row: &Row) -> Result<Self, tokio_postgres::Error> {
                Ok(($(_row.try_get($index)?,)*))
            }
        }
    };
}

columns!();
columns!(A 0);
columns!(A 0, B 1);
columns!(A 0, B 1, C 2);

fn columns<T: Columns>(row: &Row) -> Result<T> {
    T::of(row).map_err(|error| {
        corrupt(format_args!("the tables are not a vault's: {}", with_causes(&error)))
    })
}

pub(super) fn only<T>(rows: Vec<T>) -> Result<T> {
    rows.into_iter().next().ok_or_else(|| corrupt("the vault's own row is missing"))
}

impl Connection {
    pub(super) async fn open(
        config: &Config,
        tls: MakeRustlsConnect,
        schema: &str,
    ) -> Result<Self> {
        let (client, mut socket) =
            config.connect(tls).await.map_err(|error| connect_failure(&error))?;
        let heard = Arc::new(Heard::default());
        let hearing = heard.clone();
        // Messages come in order, so a warning is noted before its statement is over.
        let task = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await {
                match message {
                    AsyncMessage::Notice(notice)
                        if notice.parsed_severity() == Some(Severity::Warning) =>
                    {
                        *hearing.warning.lock() = Some(notice.message().to_owned());
                    }
                    AsyncMessage::Notification(notification) => {
                        if let (Some(watchers), Ok(topic)) =
                            (hearing.watchers.get(), notification.payload().parse())
                        {
                            watchers.wake(Topic(topic));
                        }
                    }
                    _ => {}
                }
            }
        });
        let connection =
            Self { client, schema: schema.into(), statements: Mutex::default(), heard, task };
        let setup = format!("set search_path = \"{schema}\"; {SESSION}");
        connection.client.batch_execute(&setup).await.map_err(|error| connect_failure(&error))?;
        // What the server says at login, as of an outdated collation, is about no commit.
        connection.heard.warning.lock().take();
        Ok(connection)
    }

    /// From its return on, releases of locks reach `watchers`.
    pub(super) async fn listen(&self, watchers: Arc<Watchers>) -> Result<()> {
        let _ = self.heard.watchers.set(watchers);
        self.script(&format!("listen \"{}\"", self.schema)).await
    }

    pub(super) fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub(super) fn cancel_token(&self) -> CancelToken {
        self.client.cancel_token()
    }

    /// Once it is, [`query`](Self::query) sends `sql` at its first poll.
    pub(super) async fn prepare(&self, sql: &'static str) -> Result<Statement> {
        if let Some(statement) = self.statements.lock().get(sql) {
            return Ok(statement.clone());
        }
        let statement = self.client.prepare(sql).await.map_err(|error| connect_failure(&error))?;
        self.statements.lock().insert(sql, statement.clone());
        Ok(statement)
    }

    /// An `OutcomeUnknown` error means that it may have committed.
    pub(super) async fn query<T: Columns>(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<T>> {
        let rows = self.client.query(&self.prepare(sql).await?, parameters).await;
        self.check_no_warning()?;
        rows.map_err(failure)?.iter().map(columns).collect()
    }

    pub(super) async fn query_one<T: Columns>(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<T> {
        only(self.query(sql, parameters).await?)
    }

    /// For a result that may not fit in memory.
    pub(super) async fn stream<T: Columns>(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<impl Stream<Item = Result<T>> + use<T>> {
        let rows =
            self.client.query_raw(&self.prepare(sql).await?, parameters.iter().copied()).await;
        Ok(rows.map_err(failure)?.map_err(failure).map(|row| columns(&row?)))
    }

    pub(super) async fn script(&self, sql: &str) -> Result<()> {
        let outcome = self.client.batch_execute(sql).await;
        self.check_no_warning().and(outcome.map_err(failure))
    }

    /// If the wait for the standby is cancelled, PostgreSQL reports success, and only warns. That
    /// warning has no code of its own and may be translated, so any warning counts. It stays, as the
    /// statements that were sent along with this one must fail too.
    fn check_no_warning(&self) -> Result<()> {
        self.heard.warning.lock().as_ref().map_or(Ok(()), |warning| {
            Err(Error::new(ErrorKind::OutcomeUnknown, format_args!("PostgreSQL: {warning}")))
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}
