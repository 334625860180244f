//! Values: documents, paths into them, patches between them, and their limits.

mod blob;
mod check;
mod diff;
mod document;
mod encode;
mod excerpt;
mod json;
mod limits;
mod native;
mod output;
mod patch;
mod path;
mod serde_bridge;
mod token;
pub(crate) mod tree;

#[cfg(feature = "server")]
pub(crate) mod defaults;
#[cfg(feature = "server")]
pub(crate) mod hidden;
#[cfg(feature = "server")]
pub(crate) mod merge;
#[cfg(test)]
mod tests;

pub use document::Document;
#[cfg(feature = "server")]
pub(crate) use excerpt::excerpt;
pub use limits::Limits;
pub use patch::{Change, Patch};
pub use path::{Field, Path, PathTo};
