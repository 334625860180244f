//! A client is busy, and a rival is waiting for its player, when the owner is killed.

use playervault::ErrorKind;

use super::{ANY, CLIENT, LONG};
use crate::cluster::Cluster;
use crate::game::Id;
use crate::protocol::Settings;

const CLIENTS_PLAYER: u64 = 1;
const OWNERS_PLAYER: u64 = 2;
/// Saves, purchases and donations that are ordered before each kill.
const BURST: u64 = 40;

#[test]
fn the_client_takes_over() {
    survive(ANY, CLIENT, 1);
}

#[test]
fn the_rival_takes_over() {
    survive(CLIENT, ANY, 1);
}

/// Several times, as only some kills fall between a commit and its reply.
#[test]
fn a_new_process_takes_over() {
    survive(CLIENT, CLIENT, 8);
}

fn survive(client: Settings, rival: Settings, kills: usize) {
    let mut cluster = Cluster::in_directory();
    let newcomer = if client.may_own || rival.may_own { CLIENT } else { ANY };
    let mut owner = cluster.open(ANY);
    let [client, rival] =
        [client, Settings { lock_wait: LONG, ..rival }].map(|it| cluster.open(it));
    let session = cluster.load_and_play(client, CLIENTS_PLAYER);
    cluster.load_and_play(owner, OWNERS_PLAYER);
    let waiting = cluster.join(rival, CLIENTS_PLAYER);

    for _ in 0..kills {
        kill_under_load(&mut cluster, owner, session);
        owner = cluster.open(newcomer);
        assert_eq!(cluster.load(owner, CLIENTS_PLAYER), Err(ErrorKind::SessionLocked));
        cluster.load_and_play(owner, OWNERS_PLAYER);

        cluster.play(session);
        cluster.wait_for_donations();
        cluster.wait_until("every receipt is granted", |facts| {
            facts.receipts.iter().all(|receipt| receipt.is_granted)
        });
        assert!(cluster.facts.sessions[waiting].load.is_none(), "the rival took the lock");
    }

    cluster.leave(session);
    assert_eq!(cluster.wait_for_load(waiting), Ok(()));
    cluster.play(waiting);
    let facts = cluster.finish();
    assert_eq!(facts.sessions[session].end, Some(Ok(())));
    assert_eq!(facts.counted("changes of owner"), kills);
}

fn kill_under_load(cluster: &mut Cluster, owner: Id, session: Id) {
    let (client, before) =
        (cluster.facts.sessions[session].server, cluster.facts.counted("donations"));
    for guild in 0..BURST {
        cluster.move_and_save(session);
        cluster.buy(client, CLIENTS_PLAYER);
        cluster.donate(client, guild);
    }
    cluster.wait_until("the burst has begun", |facts| facts.counted("donations") > before);
    cluster.kill(owner);
}
