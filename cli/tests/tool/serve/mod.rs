//! `serve` on a free loopback port. `.ci/open-cloud-clients` runs real clients against it too.

mod access;
mod audit;
mod bad_clients;
mod console;
mod entries;
mod erasure;
mod listings;
mod monitoring;
mod owner;
mod rate;
mod running;
mod stored;
