//! One file for each command.

mod api_key;
mod backup;
mod batch;
mod compact;
mod completions;
mod copy;
mod delete_store;
mod diff;
mod erase;
mod export;
mod get;
mod gift;
mod history;
mod import;
mod keys;
mod locks;
mod pin;
mod receipts;
mod refund;
mod remove;
mod restore;
mod rollback;
mod salvage;
mod serve;
mod set;
mod stores;
mod templates;
mod trades;
mod verify;

use crate::context::Context;
use crate::log::Log;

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
    /// Remove a key, or all with a prefix; their history stays
    Remove(remove::Remove),
    /// List a key's versions, newest first
    History(history::History),
    /// Show the paths that differ between two versions
    Diff(diff::Diff),
    /// Write an earlier value as a new version
    Restore(restore::Restore),
    /// Take a store, a prefix or the whole vault back to one moment
    Rollback(rollback::Rollback),
    /// Change many keys with a jq filter, each once
    Batch(batch::Batch),
    /// Remove all of a store's keys, with 30 days to change your mind
    DeleteStore(delete_store::DeleteStore),
    /// Bring a deleted store back
    UndeleteStore(delete_store::UndeleteStore),
    /// List purchases, gifts and refunds, oldest first
    Receipts(receipts::Receipts),
    /// Send a product to a player, and print the gift's id
    Gift(gift::Gift),
    /// Revoke a purchase or a gift
    Refund(refund::Refund),
    /// List a key's trades, newest first
    Trades(trades::Trades),
    /// List the keys in use, and the jobs that keep keys closed
    Locks(locks::Locks),
    /// Ask a key's holder to save and let go, and take the lock after five seconds
    Unlock(locks::Unlock),
    /// Keep a version for good, whatever the retention
    Pin(pin::Pin),
    /// Leave a pinned version to retention again
    Unpin(pin::Pin),
    /// Write many keys from JSON Lines, a JSON array or a folder
    Import(import::Import),
    /// Print a store's current values as JSON Lines
    Export(export::Export),
    /// Remove users for good: their keys, all history, and their links to purchases
    Erase(erase::Erase),
    /// List, add or remove the templates that say which other keys are a user's
    Templates(templates::Templates),
    /// Check all of the vault, change nothing, and name what is damaged
    Verify,
    /// Copy all that can be read into a new vault, and list what was lost
    Salvage(salvage::Salvage),
    /// Drop the versions that retention no longer keeps, and free the space
    Compact(compact::Compact),
    /// Copy the vault into a new directory, with its history, pins and receipts
    Backup(backup::Backup),
    /// Copy the vault to a directory or to PostgreSQL, and compare the copy with it
    Copy(copy::Copy),
    /// Serve the Open Cloud API, the erasure webhook, metrics and alerts until Ctrl-C or SIGTERM
    ///
    /// It creates the vault if there is none, and owns its directory for game servers to connect to.
    /// If another process owns it, it attaches to that, and takes over when that one stops.
    Serve(crate::server::Settings),
    /// Create, list or revoke the keys of the HTTP API
    #[command(subcommand)]
    ApiKey(api_key::ApiKey),
    /// Print the script that completes commands in a shell
    Completions(completions::Completions),
}

impl Command {
    pub fn log(&self) -> Log {
        if matches!(self, Self::Serve(_)) { Log::Journal } else { Log::Warnings }
    }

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
            Self::Rollback(command) => command.run(context),
            Self::Batch(command) => command.run(context),
            Self::DeleteStore(command) => command.run(context),
            Self::UndeleteStore(command) => command.run(context),
            Self::Receipts(command) => command.run(context),
            Self::Gift(command) => command.run(context),
            Self::Refund(command) => command.run(context),
            Self::Trades(command) => command.run(context),
            Self::Locks(command) => command.run(context),
            Self::Unlock(command) => command.run(context),
            Self::Completions(command) => command.run(context),
            Self::Pin(command) => command.pin(context),
            Self::Unpin(command) => command.unpin(context),
            Self::Import(command) => command.run(context),
            Self::Export(command) => command.run(context),
            Self::Erase(command) => command.run(context),
            Self::Templates(command) => command.run(context),
            Self::Verify => verify::run(context),
            Self::Salvage(command) => command.run(context),
            Self::Compact(command) => command.run(context),
            Self::Backup(command) => command.run(context),
            Self::Copy(command) => command.run(context),
            Self::Serve(settings) => serve::run(context, settings),
            Self::ApiKey(command) => command.run(context),
        }
    }
}
