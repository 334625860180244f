//! Per-key queues, and what becomes of a request when storage misbehaves.

mod backoff;
mod faults;
mod lost_replies;
mod order;
mod queues;
mod rate_limit;
