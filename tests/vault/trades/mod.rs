mod basics;
mod beyond;
mod failures;

use playervault::{Session, Trade};

use crate::support::*;

/// Players 1 to N, with 10 saved coins each.
fn traders<const N: usize>(server: &Server) -> [Session; N] {
    std::array::from_fn(|index| {
        let session = server.join(index + 1);
        session.set(COINS, 10).unwrap();
        session.save().done();
        session
    })
}

fn pay(server: &Server, from: &Session, to: &Session, amount: u64) -> Result<Trade, Error> {
    server.players.trade([from, to], |[from, to]| {
        to.update(COINS, |coins| coins + amount)?;
        let left = from.get(COINS)?.unwrap().checked_sub(amount);
        from.set(COINS, left.ok_or(Error::rejected("too poor"))?)
    })
}

fn saved<const N: usize>(server: &Server) -> [u64; N] {
    std::array::from_fn(|index| server.players.peek::<Save>(index + 1).done().unwrap().coins)
}
