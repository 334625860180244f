//! Finding the primary from a URL.

use std::net::{Ipv4Addr, TcpListener};

use playervault::ErrorKind;

use crate::support::*;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_dead_host_is_passed_over() {
    let (cluster, dead) = (Cluster::start_with(""), Port::reserve());
    open_and_use(&cluster.url_of(format_args!("{dead},{}", cluster.port)));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standby_is_passed_over() {
    let Pair { primary, standby } = &Pair::start();
    open_and_use(&primary.url_of(format_args!("{},{}", standby.port, primary.port)));

    let dead = Port::reserve();
    let url = primary.url_of(format_args!("{},{dead}", standby.port));
    let error = assert_refused(&url, ErrorKind::Unavailable, "does not allow writes");
    assert!(error.to_string().contains(&format!("; {dead}: ")), "{error:?}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_host_that_never_answers_is_passed_over_and_not_asked_again() {
    let cluster = Cluster::start_with("");
    // The kernel accepts connections for it.
    let silent = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let hosts = format!("{},{}", silent.local_addr().unwrap(), cluster.port);
    open_and_use(&cluster.url_of(hosts));

    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.incoming().map_while(Result::ok).count(), 1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_unix_socket_is_named_as_a_host_or_in_a_parameter() {
    let cluster = Cluster::start_with("listen_addresses = ''");
    let (folder, port) = (cluster.folder.path().display().to_string(), cluster.port.number);
    open_and_use(&cluster.url_of(format_args!("{}:{port}", folder.replace('/', "%2F"))));
    open_and_use(&format!("{}&host={folder}&port={port}", cluster.url_of("")));
}
