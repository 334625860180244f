//! Data stores: values, transforms, versions and listings.

mod bad_input;
mod cached_reads;
mod directories;
mod keys;
mod listings;
mod metadata;
mod restore;
mod runtimes;
mod several_keys;
mod transforms;
mod versions;
