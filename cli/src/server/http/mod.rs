//! HTTP itself, whatever the route.

mod body;
mod connections;
mod query;
mod refusal;

pub use body::{convert, in_time, parse_json, read_body};
pub use connections::serve;
pub use query::Query;
pub use refusal::{Code, Dialect, Refusal};
