//! Results go to standard output, a workload at a time. Progress goes to standard error.

mod json;
mod table;

pub use json::{print_json, print_json_figures};
pub use table::{print_figures, print_table};
