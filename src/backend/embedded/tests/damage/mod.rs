//! Whatever happens to the files, each answer is right or a corruption error.

mod oracle;
mod repairs;
mod sweeps;
mod tails;
