//! Two game servers whose players save, buy and count without end, and what they were told.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use playervault::Paging;

use super::{COUNTER, Finish, Game, STEPS, Save, gem, patient, wait_until};

const PLAYERS: u64 = 8;
/// Between a player's rounds, so that the load leaves the processors to other tests.
const REST: Duration = Duration::from_millis(20);

pub struct Load {
    url: String,
    bots: Vec<Bot>,
    is_over: Arc<AtomicBool>,
}

struct Bot {
    thread: JoinHandle<()>,
    told: Arc<Mutex<Acknowledged>>,
}

#[derive(Default)]
struct Acknowledged {
    /// The player's data as of each save and each purchase.
    saves: Vec<Save>,
    /// What each increment of the shared counter returned.
    counts: Vec<i64>,
    /// When each round's save was acknowledged.
    times: Vec<Instant>,
}

impl Load {
    pub fn start(url: &str) -> Self {
        let games = ["east", "west"].map(|name| Arc::new(Game::open(url, name, patient())));
        let is_over = Arc::<AtomicBool>::default();
        let bots = (0..PLAYERS).zip(games.iter().cycle()).map(|(player, game)| {
            let (game, is_over, told) = (game.clone(), is_over.clone(), Arc::default());
            let noted = Arc::clone(&told);
            Bot { thread: thread::spawn(move || play(&game, player, &is_over, &noted)), told }
        });
        Self { url: url.into(), bots: bots.collect(), is_over }
    }

    /// Returns once every player has had this many more saves acknowledged.
    pub fn await_rounds(&self, more: usize) {
        let rounds = |bot: &Bot| bot.told.lock().unwrap().times.len();
        let goals: Vec<_> = self.bots.iter().map(|bot| rounds(bot) + more).collect();
        wait_until("every player has saved", || {
            assert!(!self.bots.iter().any(|bot| bot.thread.is_finished()), "a player has failed");
            self.bots.iter().zip(&goals).all(|(bot, goal)| rounds(bot) >= *goal)
        });
    }

    /// Each player's longest time between two saves, shortest first.
    pub fn pauses(&self) -> Vec<Duration> {
        let longest = |bot: &Bot| {
            bot.told.lock().unwrap().times.windows(2).map(|pair| pair[1] - pair[0]).max()
        };
        let mut pauses: Vec<_> = self.bots.iter().filter_map(longest).collect();
        pauses.sort();
        pauses
    }

    /// Ends the load, and checks that a new server finds just what was acknowledged.
    pub fn check(mut self) {
        self.is_over.store(true, Ordering::Relaxed);
        let finish = |bot: Bot| {
            bot.thread.join().unwrap();
            std::mem::take(&mut *bot.told.lock().unwrap())
        };
        let told: Vec<_> = self.bots.drain(..).map(finish).collect();
        let auditor = Game::open(&self.url, "auditor", patient());
        let (mut counts, mut purchases) = (Vec::new(), 0);
        for (player, told) in (0..).zip(told) {
            check_saves(&auditor, player, &told.saves);
            purchases += told.saves.last().unwrap().purchases.len();
            counts.extend(told.counts);
        }
        counts.sort_unstable();
        let total = counts.len() as i64;
        assert_eq!(counts, Vec::from_iter(1..=total), "an increment was lost or doubled");
        assert_eq!(auditor.shared.get(COUNTER).done(), Some(total));
        auditor.assert_sound();
        println!("{total} saves, {purchases} purchases and {total} increments are there once each");
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::Relaxed);
    }
}

/// One session from start to end. Every request must be acknowledged at last.
fn play(game: &Game, player: u64, is_over: &AtomicBool, told: &Mutex<Acknowledged>) {
    let (session, mut save) = (game.join(player), Save::with(&[], &[]));
    for step in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
        session.push(STEPS, step).unwrap();
        session.save().done();
        save.steps.push(step);
        told.lock().unwrap().times.push(Instant::now());
        told.lock().unwrap().saves.push(save.clone());

        // Each receipt comes in two rounds.
        let id = format!("{player}-{}", step / 2);
        game.players.process_receipt(gem(&id, player)).done();
        if step % 2 == 0 {
            save.purchases.push(id);
            told.lock().unwrap().saves.push(save.clone());
        }

        let count = game.shared.increment(COUNTER, 1).done();
        told.lock().unwrap().counts.push(count);
        thread::sleep(REST);
    }
    session.leave().done();
}

/// It takes the whole history, as a session's next save would cover up a lost one.
fn check_saves(auditor: &Game, player: u64, acknowledged: &[Save]) {
    let history = auditor.history(player);
    let outline = |saves: &[Save]| {
        Vec::from_iter(saves.iter().map(|save| (save.steps.len(), save.purchases.len())))
    };
    assert_eq!(outline(&history), outline(acknowledged), "player {player}'s steps and purchases");
    assert_eq!(history, acknowledged);

    let (mut ledger, mut next) = (Vec::new(), Some(Paging::default()));
    while let Some(paging) = next {
        let page = auditor.players.purchases(player, paging).done();
        assert!(page.items.iter().all(|purchase| purchase.granted));
        ledger.extend(page.items.into_iter().map(|purchase| purchase.receipt.id));
        next = page.next;
    }
    assert_eq!(ledger, acknowledged.last().unwrap().purchases);
}
