//! A Unix domain socket in the vault's directory.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::net::SocketAddr;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::net::{UnixListener, UnixStream};

use super::SOCKET_FILE;
use crate::backend::embedded::OWNER_FILE;

const ROOT: u32 = 0;

pub(in super::super) type ClientStream = UnixStream;
pub(in super::super) type ServerStream = UnixStream;

pub(in super::super) struct Listener {
    socket: UnixListener,
    path: PathBuf,
    user: u32,
}

/// A path to the socket that fits the hundred or so bytes of a socket address, while this lives.
struct ShortPath {
    path: PathBuf,
    _descriptor: Option<File>,
    _link: Option<TempDir>,
}

impl ShortPath {
    fn to_socket_in(directory: &Path) -> io::Result<Self> {
        let (mut path, mut _descriptor, mut _link) = (directory.join(SOCKET_FILE), None, None);
        if SocketAddr::from_pathname(&path).is_err() {
            let shortcut = if cfg!(target_os = "linux") {
                let descriptor = _descriptor.insert(File::open(directory)?).as_raw_fd();
                PathBuf::from(format!("/proc/self/fd/{descriptor}"))
            } else {
                let link = _link.insert(TempDir::new_in("/tmp")?).path().join("vault");
                symlink(directory, &link).map(|()| link)?
            };
            path = shortcut.join(SOCKET_FILE);
        }
        Ok(Self { path, _descriptor, _link })
    }
}

impl Listener {
    /// The caller owns `directory`, so a socket that is there is a leftover.
    pub(in super::super) fn bind(directory: &Path) -> io::Result<Self> {
        let path = directory.join(SOCKET_FILE);
        let _ = fs::remove_file(&path);
        let socket = UnixListener::bind(&ShortPath::to_socket_in(directory)?.path)?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        Ok(Self { socket, user: fs::metadata(&path)?.uid(), path })
    }

    pub(in super::super) async fn accept(&mut self) -> io::Result<ServerStream> {
        loop {
            let (stream, _) = self.socket.accept().await?;
            // Another user could have connected before the permissions were set.
            if stream.peer_cred().is_ok_and(|peer| [self.user, ROOT].contains(&peer.uid())) {
                return Ok(stream);
            }
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub(in super::super) async fn connect(directory: &Path) -> io::Result<ClientStream> {
    let short = ShortPath::to_socket_in(directory)?;
    UnixStream::connect(&short.path).await
}

/// Whether this process is root's, and the vault in `directory`, or else that itself, another user's.
pub(in super::super) fn is_root_in_a_users(directory: &Path) -> bool {
    // The standard library has no other way to ask for the user.
    let user = UnixStream::pair().and_then(|(end, _other)| end.peer_cred()).map(|own| own.uid());
    user.is_ok_and(|user| user == ROOT)
        && fs::metadata(directory.join(OWNER_FILE))
            .or_else(|_| fs::metadata(directory))
            .is_ok_and(|file| file.uid() != ROOT)
}
