//! SQLite in WAL mode, with `synchronous = FULL`.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, ensure};

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::peer::{Put, Reader, Store};
use super::{Access, CACHE_BYTES, Shape, Version};

/// The largest that SQLite allows, and the fastest for small and large records alike.
const PAGE_BYTES: i64 = 64 << 10;

/// How many records the WAL holds between checkpoints.
const CHECKPOINT_RECORDS: i64 = 1_000;

/// Versions are appended, each linked to the one before, and a small table points at the latest.
/// An index on (key, version) would dirty a page for every save, which is much slower at 4 KB.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS versions (
        id INTEGER PRIMARY KEY, key TEXT, previous INTEGER, version INTEGER NOT NULL, value BLOB NOT NULL
    );
    CREATE TABLE IF NOT EXISTS latest (key TEXT PRIMARY KEY, id INTEGER NOT NULL) WITHOUT ROWID";

const APPEND: &str =
    "INSERT INTO versions VALUES (NULL, ?1, (SELECT id FROM latest WHERE key = ?1), ?2, ?3)";

const POINT_AT_APPENDED: &str = "
    INSERT INTO latest VALUES (?1, last_insert_rowid())
    ON CONFLICT DO UPDATE SET id = excluded.id";

/// Walks back to version ?2.
const READ: &str = "
    WITH RECURSIVE chain (id) AS (
        SELECT id FROM latest WHERE key = ?1
        UNION ALL
        SELECT previous FROM chain CROSS JOIN versions USING (id) WHERE version > ?2
    )
    SELECT version, value FROM chain CROSS JOIN versions USING (id)
    WHERE version = ?2";

/// Only where old versions are read.
const INDEX: &str = "CREATE INDEX IF NOT EXISTS by_number ON versions (key, version)";
const READ_INDEXED: &str = "SELECT version, value FROM versions WHERE key = ?1 AND version = ?2";
const READ_LATEST: &str =
    "SELECT version, value FROM latest CROSS JOIN versions USING (id) WHERE latest.key = ?1";

#[derive(Clone)]
pub struct Sqlite {
    connection: Arc<Mutex<Connection>>,
    access: Access,
}

impl Sqlite {
    fn connect(folder: &Path, Shape { record_bytes, access, .. }: Shape) -> Result<Self> {
        let connection = Connection::open(folder.join("saves.db"))?;
        // Both must precede WAL mode. An exclusive lock spares each commit the shared-memory locks.
        if access == Access::Writes {
            connection.pragma_update(None, "page_size", PAGE_BYTES)?;
            connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
        } else {
            // Every commit empties the reader's own cache, but not the mapping.
            connection.pragma_update(None, "page_size", PAGE_BYTES / 4)?;
            connection.pragma_update(None, "mmap_size", i64::MAX)?;
        }
        let mode: String =
            connection.pragma_update_and_check(None, "journal_mode", "WAL", |row| row.get(0))?;
        ensure!(mode == "wal", "SQLite stayed in journal mode {mode}");
        connection.pragma_update(None, "synchronous", "FULL")?;
        // A negative size is in KiB.
        connection.pragma_update(None, "cache_size", -i64::try_from(CACHE_BYTES / 1024)?)?;
        let page_bytes: i64 = connection.pragma_query_value(None, "page_size", |row| row.get(0))?;
        let checkpoint_pages = CHECKPOINT_RECORDS * i64::try_from(record_bytes)? / page_bytes;
        connection.pragma_update(None, "wal_autocheckpoint", checkpoint_pages.max(1))?;
        connection.execute_batch(SCHEMA)?;
        if access == Access::OldReads {
            connection.execute_batch(INDEX)?;
        }
        Ok(Self { connection: Arc::new(connection.into()), access })
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Dropping the last connection checkpoints, and deletes the WAL.
impl Store for Sqlite {
    const NAME: &str = "sqlite";
    type Reader = Self;

    fn open(folder: &Path, shape: Shape) -> Result<(Self, Self)> {
        let writer = Self::connect(folder, shape)?;
        let reader = if shape.access == Access::Writes {
            writer.clone()
        } else {
            Self::connect(folder, shape)?
        };
        Ok((writer, reader))
    }

    fn commit(&mut self, batch: &[Put]) -> Result<()> {
        let mut connection = self.connection();
        let transaction = connection.transaction()?;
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
}

impl Reader for Sqlite {
    fn read<T>(
        &self,
        key: &str,
        version: Version,
        take: impl FnOnce(u64, &[u8]) -> T,
    ) -> Result<Option<T>> {
        let connection = self.connection();
        let take =
            |row: &Row| Ok(take(row.get::<_, i64>(0)?.cast_unsigned(), row.get_ref(1)?.as_blob()?));
        let found = match version {
            Version::Latest => connection.prepare_cached(READ_LATEST)?.query_row([key], take),
            Version::Number(number) => {
                let query = if self.access == Access::OldReads { READ_INDEXED } else { READ };
                connection
                    .prepare_cached(query)?
                    .query_row(params![key, i64::try_from(number)?], take)
            }
        };
        Ok(found.optional()?)
    }
}
