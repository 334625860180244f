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
use crate::backend::watchers::Watchers;
use crate::error::{Error, ErrorKind, Result};

const CANCEL_WITHIN: Duration = Duration::from_secs(5);

pub(super) struct Connector {
    url: Arc<Url>,
    tls: MakeRustlsConnect,
    /// The host that answered last, which is asked first.
    primary: AtomicUsize,
    /// Once it is known, a host that has another vault is refused.
    pub(super) vault: OnceLock<Uuid>,
    pub(super) watchers: Arc<Watchers>,
}

impl Connector {
    pub(super) fn new(url: Arc<Url>) -> Result<Self> {
        let (primary, vault, watchers) = Default::default();
        Ok(Self { tls: tls::connector(&url)?, url, primary, vault, watchers })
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
        let (tls, watchers) = (self.tls.clone(), self.watchers.clone());
        let connection = Connection::open(&server.config, tls, &self.url.schema, watchers).await?;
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

    /// A server that waits for a lock or for its standby does not notice that a client has gone.
    /// Without this, retries would use up its connections.
    pub(super) fn cancel(&self, connection: &Connection) {
        let (token, tls) = (connection.cancel_token(), self.tls.clone());
        tokio::spawn(async move { timeout(CANCEL_WITHIN, token.cancel_query(tls)).await });
    }
}
