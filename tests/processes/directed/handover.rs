//! No lease lapses here, so a player moves only if the holder lets go.

use super::{ANY, CLIENT, LONG};
use crate::cluster::Cluster;
use crate::protocol::Settings;

#[test]
fn a_trading_player_is_passed_round() {
    let mut cluster = Cluster::in_directory();
    let asking = |settings| Settings { asks_for_handover: true, lock_wait: LONG, ..settings };
    let servers = [ANY, CLIENT, CLIENT].map(|settings| cluster.open(asking(settings)));
    let locals = [0, 1, 2].map(|at| cluster.load_and_play(servers[at], at as u64));
    let traveller = locals.len() as u64;

    let mut session = cluster.load_and_play(servers[0], traveller);
    for at in (0..servers.len()).cycle().take(6) {
        cluster.trade([session, locals[at]]);
        cluster.wait_until("the trade is made", |facts| facts.trades.iter().all(|its| its.is_made));
        let next = cluster.load(servers[(at + 1) % servers.len()], traveller).unwrap();
        cluster.wait_until("the holder has ended", |facts| facts.sessions[session].end.is_some());

        let old = &cluster.facts.sessions[session];
        assert_eq!((old.end, old.was_asked_to_let_go), (Some(Ok(())), true));
        session = next;
    }
    let facts = cluster.finish();
    assert!(facts.trades.iter().all(|trade| trade.is_acknowledged));
}
