//! redb, a copy-on-write B-tree, with its default of one sync for each commit.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use redb::{Database, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition};

use super::peer::layout::{Appended, Pointer, Table};
use super::peer::{Put, Reader, Store};
use super::{CACHE_BYTES, Shape, Version};

#[derive(Clone)]
pub struct Redb(Arc<Database>, Appended);

fn definition(table: Table) -> TableDefinition<'static, &'static [u8], &'static [u8]> {
    TableDefinition::new(Table::NAMES[table as usize])
}

fn pointer(
    table: &impl ReadableTable<&'static [u8], &'static [u8]>,
    key: &[u8],
) -> Result<Option<Pointer>> {
    Ok(table.get(key)?.map(|found| found.value().try_into()).transpose()?)
}

impl Store for Redb {
    const NAME: &str = "redb";
    type Reader = Self;

    fn open(folder: &Path, shape: Shape) -> Result<(Self, Self)> {
        let path = folder.join("saves.redb");
        let is_new = !path.exists();
        let database = Database::builder().set_cache_size(CACHE_BYTES as usize).create(path)?;
        let mut store = Self(database.into(), Appended::new(shape.access));
        if is_new {
            store.commit(&[])?;
        }
        Ok((store.clone(), store))
    }

    fn commit(&mut self, batch: &[Put]) -> Result<()> {
        let transaction = self.0.begin_write()?;
        let open = |table| transaction.open_table(definition(table));
        let mut tables = [open(Table::Values)?, open(Table::Latest)?, open(Table::Links)?];
        for (id, put) in (tables[Table::Values as usize].len()?..).zip(batch) {
            let previous = pointer(&tables[Table::Latest as usize], put.key.as_bytes())?;
            self.1.write(id, put, previous, |table, key, value| {
                Ok(tables[table as usize].insert(key, value).map(drop)?)
            })?;
        }
        drop(tables);
        Ok(transaction.commit()?)
    }
}

impl Reader for Redb {
    fn read<T>(
        &self,
        key: &str,
        version: Version,
        take: impl FnOnce(u64, &[u8]) -> T,
    ) -> Result<Option<T>> {
        let transaction = self.0.begin_read()?;
        let open = |table| transaction.open_table(definition(table));
        let Some((id, number)) =
            self.1.find(key, version, |table, key| pointer(&open(table)?, key))?
        else {
            return Ok(None);
        };
        Ok(open(Table::Values)?.get(&id[..])?.map(|value| take(number, value.value())))
    }
}
