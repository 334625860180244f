//! What the targets share: a plain model of values and paths, and ways to draw them from bytes.

pub mod generate;
pub mod model;
pub mod route;
