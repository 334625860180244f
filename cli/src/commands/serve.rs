use std::sync::mpsc;

use anyhow::{Context as _, Result};
use playervault::Role;
use serde::Serialize;

use crate::context::Context;
use crate::output::PipeClosed;
use crate::server::{Bound, Settings};

#[derive(Serialize)]
struct Ready {
    ready: bool,
    vault: String,
    role: &'static str,
    url: String,
}

pub fn run(context: &mut Context, settings: Settings) -> Result<()> {
    // First, so that a port in use creates no vault.
    let bound = Bound::new(settings)?;
    let vault = context.open_as(Role::Service)?;
    // Only now, so that a signal still ends an open that has to wait.
    let (stop, stopped) = mpsc::channel();
    ctrlc::set_handler(move || _ = stop.send(())).context("cannot handle signals")?;

    let server = bound.serve(vault.clone(), context.is_directory())?;
    let url = format!("http://{}", server.address);
    let at = &context.location;
    let (role, doing) = if !context.is_directory() {
        ("postgres", format!("running retention on {at:?}; game servers connect to PostgreSQL"))
    } else if vault.is_owner() {
        ("owner", format!("this process owns {at:?}, and game servers connect to it"))
    } else {
        ("client", format!("another process owns {at:?}; this one can take over when it stops"))
    };
    let text = format!("Ready: {doing}. The API is at {url}");
    let ready = Ready { ready: true, vault: at.to_string(), role, url };
    let out = &mut context.out;
    match out.outcome(&ready, text).and_then(|()| out.flush()) {
        // Game servers rely on it whether or not anyone reads this.
        Err(error) if error.is::<PipeClosed>() => {}
        printed => printed?,
    }

    stopped.recv()?;
    tracing::info!("shutting down");
    server.stop();
    Ok(())
}
