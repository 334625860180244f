//! Whatever is rolled back, restored or undone, coins are neither made nor destroyed.

use playervault::Receipt;

use super::*;

const PLAYERS: usize = 5;

#[apply(on_every_backend)]
fn trades_gifts_and_purchases_add_up_after_any_rewinds() {
    for seed in 0..4 {
        let (server, mut random) = (obliging(Server::start()), fastrand::Rng::with_seed(seed));
        players::<PLAYERS>(&server).iter().for_each(|session| session.leave().done());
        let (mut moments, mut total) = (vec![moment(&server)], 10 * PLAYERS as u64);
        for step in 0..40 {
            let (id, other) = (random.usize(1..=PLAYERS), random.usize(1..=PLAYERS));
            let (store, key, time) = (
                server.players.store(),
                format!("User_{id}"),
                moments[random.usize(..moments.len())],
            );
            let rewind = match random.u8(..9) {
                0 => roll_back_players(&server, time),
                1 => with_partners(Rewind::restore(store, &key, At::Time(time)).unwrap()),
                2 => Rewind::restore(store, &key, At::Time(time)).unwrap(),
                3 => {
                    let version = random.u64(1..=store.info(&key).done().unwrap().version());
                    with_partners(Rewind::restore(store, &key, At::Version(version)).unwrap())
                }
                play => {
                    let session = server.join(id);
                    let amount = coins(&session).min(3);
                    match play {
                        4 | 5 if id != other => pay(&server, &session, &server.join(other), amount),
                        6 | 7 if amount > 0 => mail(&session, other, amount as u32),
                        _ => {
                            server
                                .players
                                .process_receipt(Receipt::new(step.to_string(), id, "coins"))
                                .done();
                            total += 100;
                        }
                    }
                    session.leave().done();
                    moments.push(moment(&server));
                    continue;
                }
            };
            // Each key then gets a time of its own, and some moments fall between them.
            match rewind.run(|_| server.clock.advance(MILLISECOND)) {
                Ok(done) => moments.push(done.undo),
                Err(error) => assert_eq!(error.kind(), ErrorKind::CutsATrade, "{error}"),
            }
            moments.push(store.info(&key).done().unwrap().updated());
            moments.push(moment(&server));
            if random.bool() {
                assert_eq!(
                    at_next_load::<PLAYERS>(&server).iter().sum::<u64>(),
                    total,
                    "seed {seed}, step {step}"
                );
            }
        }
        assert_eq!(at_next_load::<PLAYERS>(&server).iter().sum::<u64>(), total, "seed {seed}");
    }
}
