//! Live players, from join to shutdown.

mod bad_values;
mod callbacks;
mod changes;
mod defaults;
mod events;
mod failed_loads;
mod handover;
mod joining;
mod leaving;
mod migrations;
mod model;
mod saving;
mod sets;
mod shutdown;
mod takeover;
