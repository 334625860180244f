use std::thread;
use std::time::{Duration, Instant};

use playervault::ErrorKind;

use super::{ANY, CLIENT};
use crate::cluster::Cluster;
use crate::protocol::Order;

/// Together twice the 16 MiB of replies that an owner keeps for one client.
const MAPS: u64 = 256;
/// More than a socket holds, so that one is cut off in the middle.
const NEW_MAPS: u64 = 16;
const GUILDS: u64 = 20;
/// No report tells when the library has written requests to its socket.
const TIME_TO_SEND: Duration = Duration::from_millis(300);

#[test]
fn its_requests_hold_up_nobody_and_finish_when_it_wakes() {
    let mut cluster = Cluster::in_directory();
    let [owner, sleeper, bystander] = [ANY, CLIENT, CLIENT].map(|settings| cluster.open(settings));
    let asleep = cluster.load_and_play(sleeper, 0);
    let awake = [cluster.load_and_play(owner, 1), cluster.load_and_play(bystander, 2)];
    (0..MAPS).for_each(|map| cluster.send(owner, Order::Upload { map }));
    cluster.wait_until("the maps are stored", |facts| facts.counted("transfers") as u64 == MAPS);

    // The owner is held meanwhile, so that all of these are under way when the client is paused.
    cluster.pause(owner);
    cluster.move_and_save(asleep);
    (0..GUILDS).for_each(|guild| cluster.donate(sleeper, guild));
    (0..MAPS).for_each(|map| cluster.send(sleeper, Order::Download { map }));
    (MAPS..MAPS + NEW_MAPS).for_each(|map| cluster.send(sleeper, Order::Upload { map }));
    cluster.send(sleeper, Order::Echo);
    cluster.wait_until("the requests are made", |facts| facts.counted("echoes") == 1);
    thread::sleep(TIME_TO_SEND);
    cluster.pause(sleeper);
    cluster.resume(owner);

    let resumed = Instant::now();
    for guild in 0..GUILDS {
        cluster.donate(owner, guild);
        awake.into_iter().for_each(|session| cluster.play(session));
    }
    cluster.wait_until("the owner has written keys that the client is updating", |facts| {
        facts.counted("donations") as u64 == GUILDS
    });
    println!("{GUILDS} rounds beside a paused client took {:.1?}", resumed.elapsed());
    assert_eq!(cluster.load(owner, 0), Err(ErrorKind::SessionLocked), "paused is not dead");

    cluster.resume(sleeper);
    cluster.wait_until("the client has caught up", |facts| {
        facts.counted("transfers") as u64 == 2 * MAPS + NEW_MAPS
    });
    cluster.wait_for_donations();
    cluster.play(asleep);
    cluster.finish();
}
