//! Finds the vault in its schema, or creates it.

use uuid::Uuid;

use super::connection::Connection;
use super::rows::seal;
use crate::backend::IfMissing;
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Host, Time};
use crate::record::Ageing;

const FORMAT: i32 = 1;
/// An advisory lock, so that of servers that start together one creates the vault.
const CREATING: i32 = i32::from_be_bytes(*b"plrv");

/// The id of the vault in the connection's schema, if there is one.
pub(super) async fn find(connection: &Connection) -> Result<Option<Uuid>> {
    // Not by `to_regclass`, which does not see a table that was made since the transaction began.
    let columns = "select attname::text from pg_attribute a
        join pg_class c on c.oid = a.attrelid join pg_namespace n on n.oid = c.relnamespace
        where n.nspname = $1 and c.relname = 'vault'";
    let columns = connection.query::<(String,)>(columns, &[&connection.schema]).await?;
    if columns.is_empty() {
        return Ok(None);
    }
    let incompatible = |why: &str| Err(Error::new(ErrorKind::Incompatible, why));
    if !columns.iter().any(|(name,)| name == "format") {
        return incompatible("its schema holds tables that are not a vault's");
    }
    let (format,): (i32,) = connection.query_one("select format from vault", &[]).await?;
    if format != FORMAT {
        return incompatible(&format!(
            "it has format {format}, and this version of playervault reads format {FORMAT}; \
             use a newer version"
        ));
    }
    let (id,) = connection.query_one("select id from vault", &[]).await?;
    Ok(Some(id))
}

pub(super) async fn open(
    connection: &Connection,
    if_missing: IfMissing,
    host: &Host,
) -> Result<Uuid> {
    if let Some(id) = find(connection).await? {
        return Ok(id);
    }
    if if_missing == IfMissing::Fail {
        let message = format_args!("the database has no vault in schema {:?}", connection.schema);
        return Err(Error::new(ErrorKind::NotFound, message));
    }
    let id = begin_and_create(connection, host).await?;
    connection.script("commit").await.map(|()| id)
}

/// Creates the vault unless it is there, in a transaction that it leaves open.
pub(super) async fn begin_and_create(connection: &Connection, host: &Host) -> Result<Uuid> {
    connection.script("begin").await?;
    let lock = "select pg_advisory_xact_lock($1, hashtext($2))";
    connection.query::<()>(lock, &[&CREATING, &connection.schema]).await?;
    match find(connection).await? {
        Some(id) => Ok(id),
        None => create(connection, host.random.id(), host.clock.now()).await,
    }
}

/// Fails if no write could be durable.
pub(super) async fn check_is_durable(connection: &Connection) -> Result<()> {
    connection.script("select lock_keys('{}')").await
}

async fn create(connection: &Connection, id: Uuid, now: Time) -> Result<Uuid> {
    // `if not exists` would need the right to create schemas even where one was provided.
    let exists = "select exists (select from pg_namespace where nspname = $1)";
    if connection.query_one::<(bool,)>(exists, &[&connection.schema]).await? == (false,) {
        connection.script(&format!("create schema \"{}\"", connection.schema)).await?;
    }
    connection.script(include_str!("schema.sql")).await?;
    let mut ageing = Ageing::default();
    ageing.observe(now, std::time::Duration::ZERO);
    let insert = "insert into vault values ($1, $2, $3, null, $4, $4, $4)";
    connection.query::<()>(insert, &[&FORMAT, &id, &seal(&ageing), &now.unix_micros()]).await?;
    Ok(id)
}
