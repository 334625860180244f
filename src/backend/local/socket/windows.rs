//! A named pipe. Its name is random, so that nobody can take it first, and is kept in the vault's
//! directory. By default only a pipe's creator and administrators may write to it.

use std::path::{Path, PathBuf};
use std::{fs, io, mem};

use tokio::net::windows::named_pipe::{
    ClientOptions, NamedPipeClient, NamedPipeServer, ServerOptions,
};
use uuid::Uuid;

use super::SOCKET_FILE;

const ERROR_PIPE_BUSY: i32 = 231;

pub(in super::super) type ClientStream = NamedPipeClient;
pub(in super::super) type ServerStream = NamedPipeServer;

pub(in super::super) struct Listener {
    /// The instance that the next client gets.
    next: NamedPipeServer,
    name: String,
    path: PathBuf,
}

fn pipe_name(id: Uuid) -> String {
    format!(r"\\.\pipe\playervault-{id}")
}

impl Listener {
    pub(in super::super) fn bind(directory: &Path) -> io::Result<Self> {
        let (id, path) = (Uuid::new_v4(), directory.join(SOCKET_FILE));
        let next = ServerOptions::new().first_pipe_instance(true).create(pipe_name(id))?;
        fs::write(&path, id.to_string())?;
        Ok(Self { next, name: pipe_name(id), path })
    }

    pub(in super::super) async fn accept(&mut self) -> io::Result<ServerStream> {
        let connected = self.next.connect().await;
        let stream = mem::replace(&mut self.next, ServerOptions::new().create(&self.name)?);
        connected.map(|()| stream)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub(in super::super) async fn connect(directory: &Path) -> io::Result<ClientStream> {
    let id = fs::read_to_string(directory.join(SOCKET_FILE))?;
    let name = pipe_name(id.parse().map_err(io::Error::other)?);
    loop {
        match ClientOptions::new().open(&name) {
            // The owner has yet to make the next instance. The caller limits the wait.
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => {
                tokio::time::sleep(std::time::Duration::from_millis(5)).await
            }
            outcome => return outcome,
        }
    }
}

pub(in super::super) fn is_root_in_a_users(_: &Path) -> bool {
    false
}
