use super::{ANY, CLIENT};
use crate::cluster::Cluster;

#[test]
fn the_next_opener_finds_every_lock_free() {
    let mut cluster = Cluster::in_directory();
    let servers = [ANY, ANY, CLIENT].map(|settings| cluster.open(settings));
    for (player, server) in (0..).zip(servers) {
        cluster.load_and_play(server, player);
    }
    // Paused first, so that none tidies up after another.
    servers.into_iter().for_each(|server| cluster.pause(server));
    servers.into_iter().for_each(|server| cluster.kill(server));

    let next = cluster.open(ANY);
    for player in 0..servers.len() as u64 {
        cluster.load_and_play(next, player);
    }
    cluster.finish();
}
