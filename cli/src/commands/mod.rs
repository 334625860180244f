//! One file for each command.

mod diff;
mod export;
mod get;
mod history;
mod import;
mod keys;
mod remove;
mod restore;
mod set;
mod stores;

use crate::context::Context;

const PAGE_SIZE: usize = 1000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the stores, with counts and sizes
    Stores,
    /// List a store's keys
    Keys(keys::Keys),
    /// Print a value as JSON
    Get(get::Get),
    /// Write a value, and print its version
    Set(set::Set),
    /// Remove a key; its history stays
    Remove(remove::Remove),
    /// List a key's versions, newest first
    History(history::History),
    /// Show the paths that differ between two versions
    Diff(diff::Diff),
    /// Write an earlier value as a new version
    Restore(restore::Restore),
    /// Write many keys from JSON Lines, a JSON array or a folder
    Import(import::Import),
    /// Print a store's current values as JSON Lines
    Export(export::Export),
}

impl Command {
    pub fn run(self, context: &mut Context) -> anyhow::Result<()> {
        match self {
            Self::Stores => stores::run(context),
            Self::Keys(command) => command.run(context),
            Self::Get(command) => command.run(context),
            Self::Set(command) => command.run(context),
            Self::Remove(command) => command.run(context),
            Self::History(command) => command.run(context),
            Self::Diff(command) => command.run(context),
            Self::Restore(command) => command.run(context),
            Self::Import(command) => command.run(context),
            Self::Export(command) => command.run(context),
        }
    }
}
