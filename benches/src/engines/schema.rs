//! A run's schema in the throw-away PostgreSQL cluster. It is named after the run's folder.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result};
use postgres::{Client, NoTls};

/// `.ci/with-postgres` sets it.
pub fn server_url() -> Result<String> {
    std::env::var("PLAYERVAULT_TEST_POSTGRES").context("it needs .ci/with-postgres")
}

pub fn name(folder: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    folder.hash(&mut hasher);
    format!("bench_{:x}", hasher.finish())
}

pub fn vault_url(folder: &Path) -> Result<String> {
    let server = server_url()?;
    Ok(format!("{server}{}schema={}", if server.contains('?') { '&' } else { '?' }, name(folder)))
}

pub fn connect(folder: &Path) -> Result<Client> {
    let mut client = Client::connect(&server_url()?, NoTls)?;
    client.batch_execute(&format!("set search_path = {}", name(folder)))?;
    Ok(client)
}

/// Tables with their indexes, without the write-ahead log.
pub fn stored_bytes(folder: &Path) -> Result<u64> {
    let sum = "select sum(pg_total_relation_size(oid))::bigint from pg_class
        where relkind = 'r' and relnamespace = current_schema()::regnamespace";
    Ok(connect(folder)?.query_one(sum, &[])?.try_get::<_, i64>(0)?.unsigned_abs())
}

pub fn discard(folder: &Path) -> Result<()> {
    let mut client = connect(folder)?;
    client.batch_execute(&format!("drop schema {} cascade", name(folder)))?;
    // Otherwise the next engine would pay for writing this one's pages.
    Ok(client.batch_execute("checkpoint")?)
}
