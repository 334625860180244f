//! The operator's tool: a client of the library's public API. The manual is `docs/tool.md`.

mod api_keys;
mod args;
mod changes;
mod commands;
mod context;
mod escape;
mod findings;
mod invocation;
mod jq;
mod log;
mod output;
mod own_store;
mod passwords;
mod restoring;
mod rewinding;
mod rows;
mod server;
mod store_lookup;
mod time;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use playervault::ErrorKind;

use crate::commands::Command;
use crate::context::Context;
use crate::invocation::Invocation;
use crate::output::{Format, PipeClosed, note};

/// Requests are made on one thread and freed on another, at which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const VAULT_VARIABLE: &str = "PLAYERVAULT";

const FAILED: u8 = 1;
const USAGE: u8 = 2;
const NOT_FOUND: u8 = 3;

/// Inspect, change and restore the records of a vault, also while game servers use it.
#[derive(Parser)]
#[command(name = "playervault", version)]
#[command(after_help = "Exit status: 0 done, 1 failed, 2 usage, 3 not found.")]
struct Cli {
    /// The vault: a directory or a postgres:// URL, whose password may be in PGPASSWORD
    #[arg(long, global = true, value_name = "DIR|URL", default_value = "saves")]
    #[arg(env = VAULT_VARIABLE, hide_env_values = true)]
    vault: PathBuf,
    /// Print compact JSON, and lists as one object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

/// A store, key, version or path that is not there.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NotFound(String);

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(help) if !help.use_stderr() => help.exit(),
        Err(_) => {
            usage_error().lines().for_each(note);
            return USAGE.into();
        }
    };
    let mut context = Context::new(&cli.vault, if cli.json { Format::Json } else { Format::Text });
    cli.command.log().start();
    let outcome = cli.command.run(&mut context);
    let tool = context.invocation.clone();
    let statuses = [outcome, context.close()].map(|outcome| report(outcome, &tool));
    statuses.into_iter().flatten().min().map_or(ExitCode::SUCCESS, ExitCode::from)
}

/// The parser's message quotes whole arguments and parts of them, so it gets them without passwords.
fn usage_error() -> String {
    match Cli::try_parse_from(passwords::masked_arguments()) {
        Err(error) if error.use_stderr() => error.to_string(),
        _ => "error: an argument that looks like a URL is not valid".into(),
    }
}

/// Prints a failure, and returns its exit status.
fn report(outcome: anyhow::Result<()>, tool: &Invocation) -> Option<u8> {
    let error = outcome.err().filter(|error| !error.is::<PipeClosed>())?;
    note(passwords::mask_quoted(format!("error: {error:#}")));
    let kind = error.downcast_ref().map(playervault::Error::kind);
    if kind == Some(ErrorKind::Corrupt) {
        tool.suggest("To see all the damage", "verify");
        findings::note_salvage(tool);
    } else if kind == Some(ErrorKind::SessionLocked) {
        note(
            "That game server is using the key. `set --path` and `batch` work \
             while a player is online, and `unlock` ends their session.",
        );
    } else if kind == Some(ErrorKind::CutsATrade) {
        note(
            "Add --with-partners to take them back too, unless you gave --path. A restore also \
             takes --alone, which leaves them what they have.",
        );
    }
    Some(if error.is::<NotFound>() || kind == Some(ErrorKind::NotFound) {
        NOT_FOUND
    } else {
        FAILED
    })
}
