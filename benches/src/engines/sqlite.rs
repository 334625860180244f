//! SQLite in WAL mode, with `synchronous = FULL`.

use std::path::Path;

use anyhow::{Result, ensure};
use bytes::Bytes;
use rusqlite::{Connection, OptionalExtension, params};

use super::peer::{Put, Store};
use super::{CACHE_BYTES, Version};

/// The largest that SQLite allows, and the fastest for small and large records alike.
const PAGE_BYTES: i64 = 64 << 10;

/// How many records the WAL holds between checkpoints.
const CHECKPOINT_RECORDS: i64 = 1_000;

/// Versions are appended, each linked to the one before, and a small table points at the latest.
/// An index on (key, version) would dirty a page for every save, which is much slower at 4 KB.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS versions (
        id INTEGER PRIMARY KEY, previous INTEGER, version INTEGER NOT NULL, value BLOB NOT NULL
    );
    CREATE TABLE IF NOT EXISTS latest (key TEXT PRIMARY KEY, id INTEGER NOT NULL) WITHOUT ROWID";

const APPEND: &str =
    "INSERT INTO versions VALUES (NULL, (SELECT id FROM latest WHERE key = ?1), ?2, ?3)";

const POINT_AT_APPENDED: &str = "
    INSERT INTO latest VALUES (?1, last_insert_rowid())
    ON CONFLICT DO UPDATE SET id = excluded.id";

/// Walks back to version ?2, or stays at the latest if that is NULL.
/// A workload that times reads of old versions should give SQLite the index instead.
const READ: &str = "
    WITH RECURSIVE chain (id) AS (
        SELECT id FROM latest WHERE key = ?1
        UNION ALL
        SELECT previous FROM chain CROSS JOIN versions USING (id) WHERE version > ?2
    )
    SELECT version, value FROM chain CROSS JOIN versions USING (id)
    WHERE ?2 IS NULL OR version = ?2";

pub struct Sqlite {
    connection: Connection,
}

impl Store for Sqlite {
    const NAME: &str = "sqlite";

    fn open(folder: &Path, record_bytes: usize) -> Result<Self> {
        let connection = Connection::open(folder.join("saves.db"))?;
        // Both must precede WAL mode. An exclusive lock spares each commit the shared-memory locks.
        connection.pragma_update(None, "page_size", PAGE_BYTES)?;
        connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        let mode: String =
            connection.pragma_update_and_check(None, "journal_mode", "WAL", |row| row.get(0))?;
        ensure!(mode == "wal", "SQLite stayed in journal mode {mode}");
        connection.pragma_update(None, "synchronous", "FULL")?;
        // A negative size is in KiB.
        connection.pragma_update(None, "cache_size", -i64::try_from(CACHE_BYTES / 1024)?)?;
        let checkpoint_pages = CHECKPOINT_RECORDS * i64::try_from(record_bytes)? / PAGE_BYTES;
        connection.pragma_update(None, "wal_autocheckpoint", checkpoint_pages.max(1))?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self { connection })
    }

    fn commit(&mut self, batch: &[Put]) -> Result<()> {
        let transaction = self.connection.transaction()?;
        {
            let mut append = transaction.prepare_cached(APPEND)?;
            let mut point = transaction.prepare_cached(POINT_AT_APPENDED)?;
            for put in batch {
                append.execute(params![put.key, i64::try_from(put.version)?, &put.value[..]])?;
                point.execute([&put.key])?;
            }
        }
        Ok(transaction.commit()?)
    }

    fn read(&self, key: &str, version: Version) -> Result<Option<(u64, Bytes)>> {
        let number = match version {
            Version::Latest => None,
            Version::Number(number) => Some(i64::try_from(number)?),
        };
        let found: Option<(i64, Vec<u8>)> = self
            .connection
            .prepare_cached(READ)?
            .query_row(params![key, number], |row| row.try_into())
            .optional()?;
        Ok(found.map(|(number, value)| (number.cast_unsigned(), value.into())))
    }

    fn close(self) -> Result<()> {
        // This checkpoints and deletes the WAL.
        self.connection.close().map_err(|(_, error)| error.into())
    }
}
