//! Finds the primary among a URL's hosts.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::timeout;
use tokio_postgres_rustls::MakeRustlsConnect;
use uuid::Uuid;

use super::connection::Connection;
use super::url::{Server, Url};
use super::{schema, tls};

use crate::error::{Error, ErrorKind, Result};

const CANCEL_WITHIN: Duration = Duration::from_secs(5);

pub(super) struct Connector {
    url: Arc<Url>,
    tls: MakeRustlsConnect,
    /// The host that answered last, which is asked first.
    primary: AtomicUsize,
    /// Once it is known, a host that has another vault is refused.
    pub(super) vault: OnceLock<Uuid>,
}

impl Connector {
    pub(super) fn new(url: Arc<Url>) -> Result<Self> {
        let (primary, vault) = Default::default();
        Ok(Self { tls: tls::connector(&url)?, url, primary, vault })
    }

    /// The error says what was wrong with each host.
    pub(super) async fn connect(&self) -> Result<Connection> {
        let (servers, first) = (&self.url.servers, self.primary.load(Ordering::Relaxed));
        let mut failures = Vec::new();
        for (index, server) in servers.iter().enumerate().cycle().skip(first).take(servers.len()) {
            let silent = |_| Error::new(ErrorKind::Unavailable, "PostgreSQL does not answer");
            match timeout(server.connect_within, self.connect_to(server))
                .await
                .map_err(silent)
                .flatten()
            {
                Ok(connection) => {
                    self.primary.store(index, Ordering::Relaxed);
                    return Ok(connection);
                }
                Err(error) => failures.push(error.about(&server.name)),
            }
        }
        let lasting = failures.iter().map(Error::kind).find(|kind| *kind != ErrorKind::Unavailable);
        let messages: Vec<_> = failures.iter().map(Error::to_string).collect();
        Err(Error::new(lasting.unwrap_or(ErrorKind::Unavailable), messages.join("; ")))
    }

    async fn connect_to(&self, server: &Server) -> Result<Connection> {
        let connection =
            Connection::open(&server.config, self.tls.clone(), &self.url.schema).await?;
        if let Some(vault) = self.vault.get()
            && schema::find(&connection).await? != Some(*vault)
        {
            return Err(Error::new(
                ErrorKind::Incompatible,
                "it does not have the vault that was opened",
            ));
        }
        Ok(connection)
    }

    /// Gives up on `work` after `patience`, and then says so with `OutcomeUnknown`.
    pub(super) async fn within<T>(
        &self,
        patience: Duration,
        connection: &Connection,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        timeout(patience, work).await.unwrap_or_else(|_| {
            // A server that waits for a lock or for its standby does not notice that a client has
            // gone. Without this, retries would use up its connections.
            let (token, tls) = (connection.cancel_token(), self.tls.clone());
            tokio::spawn(async move { timeout(CANCEL_WITHIN, token.cancel_query(tls)).await });
            let seconds = patience.as_secs();
            Err(Error::new(
                ErrorKind::OutcomeUnknown,
                format_args!("PostgreSQL gave no answer in {seconds} s; it, or its synchronous standby, may be down"),
            ))
        })
    }
}
