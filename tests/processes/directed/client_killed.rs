use std::time::{Duration, Instant};

use playervault::ErrorKind;

use super::{ANY, CLIENT};
use crate::cluster::Cluster;
use crate::protocol::Settings;

/// It takes about one. The rest is for a loaded machine.
const SECONDS: Duration = Duration::from_secs(10);

#[test]
fn its_locks_are_free_within_seconds_and_no_others() {
    let mut cluster = Cluster::in_directory();
    let owner = cluster.open(Settings { lock_wait: SECONDS, ..ANY });
    let [doomed, bystander, rival] = [CLIENT; 3].map(|settings| cluster.open(settings));
    cluster.load_and_play(doomed, 1);
    cluster.load_and_play(doomed, 2);
    let unharmed = cluster.load_and_play(bystander, 3);
    assert_eq!(cluster.load(rival, 1), Err(ErrorKind::SessionLocked));

    cluster.kill(doomed);
    let killed = Instant::now();
    let rejoined = cluster.load(owner, 1).expect("the lock is free in time");
    println!("a killed client's lock was free after {:.1?}", killed.elapsed());
    cluster.play(rejoined);
    cluster.load_and_play(rival, 2);

    assert_eq!(cluster.load(rival, 3), Err(ErrorKind::SessionLocked));
    cluster.play(unharmed);
    cluster.finish();
}
