//! The platform's local socket, which only the listener's user can use.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub(super) use unix::{ClientStream, Listener, ServerStream, connect, is_root_in_a_users};
#[cfg(windows)]
pub(super) use windows::{ClientStream, Listener, ServerStream, connect, is_root_in_a_users};

/// In the vault's directory, while its owner listens.
const SOCKET_FILE: &str = "playervault.sock";
