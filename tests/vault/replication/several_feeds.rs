//! The game moves its client between servers, characters and feeds. Every feed is still polled, and
//! messages come late, twice or never.

use fastrand::Rng;
use playervault::MirrorEvent::Gap;
use playervault::{Feed, Mirror, Session};

use crate::support::*;

struct Source {
    session: Session,
    feed: Feed,
    /// The tick at which the game last turned to it.
    chosen: u64,
}

#[derive(Clone)]
struct Sent {
    bytes: Vec<u8>,
    /// Its source's `chosen`, and the coins that it leads to. A later message has a greater pair.
    state: (u64, u64),
}

#[derive(Default)]
struct Client {
    mirror: Mirror,
    state: (u64, u64),
}

impl Source {
    fn new(session: &Session, chosen: u64) -> Self {
        Self { session: session.clone(), feed: session.feed(), chosen }
    }

    fn poll(&mut self, coins: u64) -> Option<Sent> {
        Some(Sent { bytes: self.feed.poll()?, state: (self.chosen, coins) })
    }
}

impl Client {
    /// Returns whether there is a gap.
    fn receive(&mut self, sent: &Sent, seed: u64) -> bool {
        let events = self.mirror.apply(&sent.bytes).unwrap();
        if !events.is_empty() && events != [Gap] {
            assert!(sent.state >= self.state, "seed {seed}: back from {:?}", self.state);
            self.state = sent.state;
        }
        assert_eq!(self.mirror.get(COINS).unwrap_or(Some(0)), Some(self.state.1), "seed {seed}");
        events == [Gap]
    }
}

#[apply(on_every_backend)]
fn the_mirror_never_returns_to_an_older_feed_and_never_ignores_the_live_one() {
    let first = Server::start();
    let servers = [&first, &first.neighbour()];
    let (mut gaps, mut late_snapshots) = (0, 0);
    for seed in 0..12 {
        let (mut rng, player) = (Rng::with_seed(seed), |index| 2 * seed + index as u64);
        let mut sessions = [0, 1].map(|index| first.join(player(index)));
        // The client should follow the last.
        let mut sources = vec![Source::new(&sessions[0], 0)];
        let (mut client, mut network) = (Client::default(), Vec::new());
        for tick in 1..100 {
            let (index, choice) = (rng.usize(..2), rng.u8(..16));
            if choice == 0 {
                let (left, last) = (sessions[index].id(), coins(&sessions[index]));
                sessions[index].leave().done();
                sessions[index] = servers[rng.usize(..2)].join(player(index));
                let ended = sources.extract_if(.., |source| source.session.id() == left);
                network.extend(ended.filter_map(|mut source| source.poll(last)));
            }
            if choice < 3 {
                sources.push(Source::new(&sessions[index], tick));
            } else if choice < 5 {
                let mut earlier = sources.remove(rng.usize(..sources.len()));
                earlier.feed.restart();
                sources.push(Source { chosen: tick, ..earlier });
            }
            sources.last().unwrap().session.set(COINS, 2 * tick).unwrap();
            network.extend(sources.iter_mut().filter_map(|its| its.poll(coins(&its.session))));

            rng.shuffle(&mut network);
            for sent in network.split_off(rng.usize(..=network.len())) {
                match rng.u8(..8) {
                    0 => continue,
                    1 => network.push(sent.clone()),
                    _ => {}
                }
                let is_snapshot = Mirror::new().apply(&sent.bytes) != Ok(vec![Gap]);
                late_snapshots += usize::from(client.receive(&sent, seed) && is_snapshot);
            }

            if tick % 10 == 9 {
                let (live, coins) = (sources.last_mut().unwrap(), 2 * tick + 1);
                live.session.set(COINS, coins).unwrap();
                if client.receive(&live.poll(coins).unwrap(), seed) {
                    gaps += 1;
                    live.feed.restart();
                    client.receive(&live.poll(coins).unwrap(), seed);
                }
                assert_eq!(client.mirror.get(COINS), Ok(Some(coins)), "seed {seed}, tick {tick}");
            }
        }
    }
    assert!(gaps > 20 && late_snapshots > 10, "{gaps} gaps, {late_snapshots} late snapshots");
}
