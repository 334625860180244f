//! The operator's tool: a client of the library's public API. The manual is `docs/tool.md`.

mod args;
mod commands;
mod context;
mod escape;
mod findings;
mod output;
mod time;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use playervault::ErrorKind;

use crate::commands::Command;
use crate::context::Context;
use crate::output::{Format, PipeClosed, note};

const FAILED: u8 = 1;
const USAGE: u8 = 2;
const NOT_FOUND: u8 = 3;

/// Inspect, change and restore the records of a vault that no game server has open.
#[derive(Parser)]
#[command(name = "playervault", version)]
#[command(after_help = "Exit status: 0 done, 1 failed, 2 usage, 3 not found.")]
struct Cli {
    /// The vault's directory
    #[arg(long, global = true, value_name = "DIR", default_value = "saves")]
    #[arg(env = "PLAYERVAULT", hide_env_values = true)]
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
        Err(error) => {
            // The message quotes the arguments.
            error.to_string().lines().for_each(note);
            return USAGE.into();
        }
    };
    let mut context = Context::new(cli.vault, if cli.json { Format::Json } else { Format::Text });
    let outcome = cli.command.run(&mut context);
    let tool = context.invocation();
    let statuses = [outcome, context.close()].map(|outcome| report(outcome, &tool));
    statuses.into_iter().flatten().min().map_or(ExitCode::SUCCESS, ExitCode::from)
}

/// Prints a failure, and returns its exit status.
fn report(outcome: anyhow::Result<()>, tool: &str) -> Option<u8> {
    let error = outcome.err().filter(|error| !error.is::<PipeClosed>())?;
    note(format_args!("error: {error:#}"));
    let kind = error.downcast_ref().map(playervault::Error::kind);
    if kind == Some(ErrorKind::Corrupt) {
        note(format_args!("To see all the damage: {tool} verify"));
        findings::note_salvage(tool);
    }
    Some(if error.is::<NotFound>() || kind == Some(ErrorKind::NotFound) {
        NOT_FOUND
    } else {
        FAILED
    })
}
