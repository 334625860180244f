//! What runs in a child process: it opens the vault, and then follows orders in a tick loop.

mod server;

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, panic, process, thread};

use playervault::{Role, Vault};

use self::server::Server;
use crate::protocol::{LAUNCH, Launch, Order, REPORT_MARK, Report};

const TICK: Duration = Duration::from_millis(4);
const REOPEN_AFTER: Duration = Duration::from_millis(100);

#[test]
#[ignore = "not a test: the others run it as their child process"]
fn main() {
    let Ok(launch) = env::var(LAUNCH) else { return };
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL)).unwrap();
    exit_on_any_panic();

    let (launch, orders) = (serde_json::from_str(&launch).unwrap(), read_orders());
    let mut server = Server::new(open(&launch), &launch);
    while server.tick() {
        let first = orders.recv_timeout(TICK);
        first.into_iter().chain(orders.try_iter()).for_each(|order| server.follow(order));
    }
}

/// In one short write, so that a kill leaves all of the line or none.
fn report(report: Report) {
    let line = format!("{REPORT_MARK}{}\n", serde_json::to_string(&report).unwrap());
    io::stdout().write_all(line.as_bytes()).unwrap();
}

/// A panic on one of the library's threads might go unnoticed otherwise.
fn exit_on_any_panic() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        print(panic);
        process::exit(101);
    }));
}

fn read_orders() -> Receiver<Order> {
    let (sender, orders) = mpsc::channel();
    thread::spawn(move || {
        for line in io::stdin().lines() {
            let _ = sender.send(serde_json::from_str(&line.unwrap()).unwrap());
        }
        process::exit(1);
    });
    orders
}

/// Opening can fail while the owner is paused. The test judges each error.
fn open(Launch { server, location, settings }: &Launch) -> Vault {
    let builder = Vault::builder()
        .server_name(format!("server {server}"))
        .lease_expiry(settings.lease)
        .role(if settings.may_own { Role::Any } else { Role::Client });
    loop {
        match builder.clone().open(location) {
            Ok(vault) => return vault,
            Err(error) => report(Report::Failed(error)),
        }
        thread::sleep(REOPEN_AFTER);
    }
}
