use std::sync::mpsc;

use anyhow::{Context as _, Result};
use playervault::Role;
use serde::Serialize;

use crate::context::Context;
use crate::output::PipeClosed;

#[derive(Serialize)]
struct Ready {
    ready: bool,
    vault: String,
    role: &'static str,
}

pub fn run(context: &mut Context) -> Result<()> {
    let vault = context.open_as(Role::Service)?;
    // Only now, so that a signal still ends an open that has to wait.
    let (stop, stopped) = mpsc::channel();
    ctrlc::set_handler(move || _ = stop.send(())).context("cannot handle signals")?;

    let at = &context.location;
    let (role, doing) = if !context.is_directory() {
        ("postgres", format!("running retention on {at:?}; game servers connect to PostgreSQL"))
    } else if vault.is_owner() {
        ("owner", format!("this process owns {at:?}, and game servers connect to it"))
    } else {
        ("client", format!("another process owns {at:?}; this one can take over when it stops"))
    };
    let ready = Ready { ready: true, vault: at.to_string(), role };
    let out = &mut context.out;
    match out.outcome(&ready, format_args!("Ready: {doing}.")).and_then(|()| out.flush()) {
        // Game servers rely on it whether or not anyone reads this.
        Err(error) if error.is::<PipeClosed>() => {}
        printed => printed?,
    }

    stopped.recv()?;
    tracing::info!("shutting down");
    Ok(())
}
