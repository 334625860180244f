//! LMDB, a copy-on-write B-tree in a mapped file. Its cache is the system's, which has no limit.

use std::path::Path;

use anyhow::Result;
use heed::types::Bytes;
use heed::{CommitOrAbort, Database, Env, EnvFlags, EnvOpenOptions, PutFlags, RoTxn};

use super::peer::layout::{Appended, Pointer, Table};
use super::peer::{Put, Reader, Store};
use super::{Shape, Version};

const MAP_BYTES: usize = 64 << 30;

#[derive(Clone)]
pub struct Lmdb {
    environment: Env,
    tables: Vec<Database<'static, Bytes, Bytes>>,
    layout: Appended,
}

impl Lmdb {
    fn pointer(&self, transaction: &RoTxn, table: Table, key: &[u8]) -> Result<Option<Pointer>> {
        Ok(self.tables[table as usize].get(transaction, key)?.map(Pointer::try_from).transpose()?)
    }
}

impl Store for Lmdb {
    const NAME: &str = "lmdb";
    type Reader = Self;

    fn open(folder: &Path, shape: Shape) -> Result<(Self, Self)> {
        let mut options = EnvOpenOptions::new();
        options.map_size(MAP_BYTES).max_dbs(3);
        // SAFETY: the folder is this run's own, and nothing else touches its files. The flag only leaves
        // the unused parts of pages as they are.
        let environment = unsafe { options.flags(EnvFlags::NO_MEM_INIT).open(folder)? };
        let create = |name| {
            let created = environment.create_databases_and_commit(
                environment.write_txn()?,
                |opener, transaction| {
                    opener
                        .create_database(transaction, Some(name))
                        .map(CommitOrAbort::<_, ()>::Commit)
                },
            );
            Ok(created?.unwrap_commit())
        };
        let tables = Table::NAMES.into_iter().map(create).collect::<Result<_>>()?;
        let store = Self { environment, tables, layout: Appended::new(shape.access) };
        Ok((store.clone(), store))
    }

    fn commit(&mut self, batch: &[Put]) -> Result<()> {
        let mut transaction = self.environment.write_txn()?;
        for (id, put) in (self.tables[Table::Values as usize].len(&transaction)?..).zip(batch) {
            let previous = self.pointer(&transaction, Table::Latest, put.key.as_bytes())?;
            self.layout.write(id, put, previous, |table, key, value| {
                let flags = if matches!(table, Table::Values) {
                    PutFlags::APPEND
                } else {
                    PutFlags::empty()
                };
                Ok(self.tables[table as usize].put_with_flags(
                    &mut transaction,
                    flags,
                    key,
                    value,
                )?)
            })?;
        }
        Ok(transaction.commit()?)
    }
}

impl Reader for Lmdb {
    fn read<T>(
        &self,
        key: &str,
        version: Version,
        take: impl FnOnce(u64, &[u8]) -> T,
    ) -> Result<Option<T>> {
        let transaction = self.environment.read_txn()?;
        let found =
            self.layout.find(key, version, |table, key| self.pointer(&transaction, table, key))?;
        let Some((id, number)) = found else { return Ok(None) };
        Ok(self.tables[Table::Values as usize]
            .get(&transaction, &id)?
            .map(|value| take(number, value)))
    }
}
