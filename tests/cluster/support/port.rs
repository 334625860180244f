//! Loopback ports that no other program is given while a test uses them.

use std::fmt;
use std::net::Ipv4Addr;

use tokio::net::TcpSocket;

/// It refuses connections until a server listens on it, and again once that server is dead.
pub struct Port {
    pub number: u16,
    _reservation: Option<TcpSocket>,
}

impl Port {
    pub fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let number = socket.local_addr().unwrap().port();
        // Only Linux lets a server bind beside a socket that does not listen.
        Self { number, _reservation: cfg!(target_os = "linux").then_some(socket) }
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "127.0.0.1:{}", self.number)
    }
}
