use std::fs::File;
use std::io;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use playervault::admin::{edit, read_value};
use playervault::{Document, Draft, Limits, Vault};

use crate::args::{KeyArgs, WriteArgs};
use crate::context::Context;

#[derive(clap::Args)]
pub struct Set {
    #[command(flatten)]
    target: KeyArgs,
    /// A file with one JSON value, or - for standard input
    file: PathBuf,
    /// Replace only this part of an existing value, such as inventory/3/count; a player who is online stays
    #[arg(long, value_name = "P")]
    path: Option<String>,
    #[command(flatten)]
    write: WriteArgs,
}

impl Set {
    pub fn run(self, context: &mut Context) -> Result<()> {
        // Before the vault is opened, so that slow input does not keep it open.
        let value = self.read()?;
        let version = match self.path.clone().filter(|path| !path.is_empty()) {
            Some(path) => self.set_part(context, path, value)?,
            None => {
                let vault = context.vault_or_stand_in()?;
                if context.has_stand_in() {
                    self.set_whole(&vault, value.clone())?;
                }
                self.set_whole(&context.create()?, value)?
            }
        };
        context.out.json(&version)
    }

    fn read(&self) -> Result<Document> {
        let limits = Limits::default();
        if self.file.as_os_str() == "-" {
            return read_value(io::stdin().lock(), &limits).context("standard input");
        }
        let name = self.file.display();
        let file = File::open(&self.file).with_context(|| format!("{name}: cannot read it"))?;
        read_value(file, &limits).context(name.to_string())
    }

    fn set_whole(&self, vault: &Vault, value: Document) -> Result<u64> {
        let store = self.write.signed(&self.target.store.in_vault(vault)?)?;
        Ok(store.write(&self.target.key, Draft::new(value)).wait()?)
    }

    /// It makes no key, so that a mistyped one does not become a record with a single field.
    fn set_part(&self, context: &mut Context, path: String, part: Document) -> Result<u64> {
        let store = self.write.signed(&self.target.store.existing(context)?)?;
        Ok(edit(&store, &self.target.key, |edit| edit.set(&path, &part))?)
    }
}
