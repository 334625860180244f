//! Which versions stay, and what works once the others are gone.

mod clock_jumps;
mod expiry;
mod gaps;
mod pins;
mod policies;
mod purchases;
mod thinning;
