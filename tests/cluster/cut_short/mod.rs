//! A commit whose wait for the standby is cut short can be seen on the primary, but a failover
//! would lose it. Nobody may be told of it until the standby has it.

mod primary_lost;
mod scene;
mod standby_returns;
