//! `serve` on a free loopback port. `.ci/open-cloud-clients` runs real clients against it too.

mod access;
mod bad_clients;
mod console;
mod entries;
mod erasure;
mod listings;
mod monitoring;
mod owner;
mod running;
