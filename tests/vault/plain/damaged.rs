use playervault::ScoreOrder::HighestFirst;

use super::{board, rows};
use crate::support::*;
use crate::upkeep::damage::{Part, flip_entry};

/// Ada's score of 5 cannot be read.
fn damaged() -> Server {
    let server = Server::start();
    for (key, score) in [("ada", 5), ("bob", 3), ("adam", 5)] {
        board(&server).set(key, score).done();
    }
    let (clock, place) = (server.clock.clone(), server.stop());
    match &place {
        Place::Directory(files) => flip_entry(files.path(), "ordered", 0, Part::Value),
        #[cfg(feature = "postgres")]
        Place::Schema(url) => flip_row(url),
    }
    let server = Server::on(place, &clock);
    assert_eq!(board(&server).get("ada").failure().kind(), ErrorKind::Corrupt);
    server
}

#[cfg(feature = "postgres")]
fn flip_row(url: &str) {
    let (server, schema) = url.rsplit_once("schema=").unwrap();
    let sql = format!(
        "update {schema}.heads set head = set_bit(head, 9, 1 - get_bit(head, 9))
         where address = '\\001ordered\\000\\000Wins\\000\\000ada'"
    );
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let server = &server[..server.len() - 1];
        let (client, link) = tokio_postgres::connect(server, tokio_postgres::NoTls).await.unwrap();
        tokio::spawn(link);
        assert_eq!(client.execute(&sql, &[]).await.unwrap(), 1);
    });
}

#[apply(on_every_backend)]
fn a_set_replaces_a_damaged_score_and_its_row() {
    for (score, expected) in [(1, ["adam=5", "bob=3", "ada=1"]), (5, ["ada=5", "adam=5", "bob=3"])]
    {
        let server = damaged();
        let wins = board(&server);
        assert_eq!(wins.increment("ada", 1).failure().kind(), ErrorKind::Corrupt);
        wins.set("ada", score).done();
        assert_eq!(rows(&wins), expected);
        assert_eq!(wins.increment("ada", 10).done(), score + 10);
        assert_eq!(wins.rank("ada", HighestFirst).done(), Some(1));
    }
}

#[apply(on_every_backend)]
fn a_removal_takes_a_damaged_score_and_its_row() {
    let server = damaged();
    let wins = board(&server);
    assert_eq!((wins.remove("ada").done(), wins.get("ada").done()), (Some(5), None));
    assert_eq!(rows(&wins), ["adam=5", "bob=3"]);
}

#[apply(on_every_backend)]
fn two_servers_that_replace_a_damaged_score_leave_one_row() {
    for theirs in [5, 9] {
        let server = damaged();
        let (wins, neighbour) = (board(&server), server.neighbour());
        let (held, set) = server.stall(|| wins.set("ada", 1));
        board(&neighbour).set("ada", theirs).done();
        held.lift();
        set.done();
        assert_eq!(rows(&wins), ["adam=5", "bob=3", "ada=1"]);
    }
}
