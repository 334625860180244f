//! The two servers, each in a process of its own.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Bytes;
use axum::serve::ListenerExt;

pub const AS_EMPTY_HANDLER: &str = "--as-empty-handler";

/// Dropping it kills it.
pub struct Server {
    child: Child,
    pub address: String,
    pub key: String,
}

impl Server {
    pub fn empty() -> Result<Self> {
        Self::start(Command::new(std::env::current_exe()?).arg(AS_EMPTY_HANDLER), "none".into())
    }

    pub fn serve(vault: &Path, options: &str) -> Result<Self> {
        let tool = |arguments: &str| {
            let mut command = Command::new(env!("CARGO_BIN_EXE_playervault"));
            command
                .env("PLAYERVAULT", vault)
                .stderr(Stdio::null())
                .args(arguments.split_whitespace());
            command
        };
        let key = String::from_utf8(tool("api-key create load --role write").output()?.stdout)?;
        Self::start(&mut tool(&format!("serve --listen 127.0.0.1:0 {options}")), key.trim().into())
    }

    fn start(command: &mut Command, key: String) -> Result<Self> {
        let child = command.stdout(Stdio::piped()).spawn()?;
        let (mut server, mut ready) = (Self { child, address: String::new(), key }, String::new());
        BufReader::new(server.child.stdout.take().context("no output")?).read_line(&mut ready)?;
        server.address = ready.trim().split_once("http://").context("it did not start")?.1.into();
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// axum as it comes, on every core. It takes in the body and does nothing with it.
pub fn run_empty_handler() -> Result<()> {
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        println!("http://{}", listener.local_addr()?);
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        Ok(axum::serve(listener, Router::new().fallback(async |_: Bytes| "{}")).await?)
    })
}
