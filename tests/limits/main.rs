//! Input far past a limit is refused in bounded memory. This is a binary of its own, as it
//! counts every allocation. Endless input stands in for a clock: reading it all would never end.

mod documents;
mod import;
mod serialize;
mod support;
mod vault;
