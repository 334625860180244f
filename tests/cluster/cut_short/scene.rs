//! Brings about a commit that is visible but not safe, and checks that it stays untold.

use std::fmt::Debug;

use playervault::{
    Error, ErrorKind, Granted, KeyQuery, NotProcessedYet, Order, Paging, Pending, Retry, Session,
    VersionQuery,
};

use crate::support::*;

/// The receipt whose goods are in doubt.
pub const DOUBTFUL: &str = "doubtful";

#[derive(Clone, Copy)]
pub enum Cut {
    /// PostgreSQL warns, and reports success.
    Cancel,
    Terminate,
    Restart,
    Crash,
    /// The vault's own time limit.
    Timeout,
}

pub struct Scene {
    pub ada: Session,
    /// Ada's server.
    pub home: Game,
    /// A server that only looks on. It is hasty.
    pub other: Game,
    pub pair: Pair,
    cut: Cut,
}

impl Scene {
    /// Ada's step 1 and her purchase `safe` are acknowledged.
    pub fn new(cut: Cut, retry: Retry) -> Self {
        let pair = Pair::start_with_bad_defaults();
        let home = Game::open(&pair.url(), "home", retry);
        let other = Game::open(&pair.url(), "other", hasty());
        let ada = home.join(ADA);
        ada.push(STEPS, 1).unwrap();
        home.players.process_receipt(gem("safe", ADA)).done();
        Self { ada, home, other, pair, cut }
    }

    /// Stops the standby just before the commit of `request`, and cuts that commit's wait short.
    pub fn put_in_doubt<T: Debug, E: Debug + From<Error>>(
        &mut self,
        request: impl FnOnce(&Game) -> Pending<T, E>,
    ) -> Pending<T, E> {
        let before = self.pair.primary.visible_versions();
        let mut pending = self.home.gate.hold(|| request(&self.home), || self.pair.stop_standby());
        self.cut_a_wait_of(&mut pending);
        wait_until("the commit is visible", || self.pair.primary.visible_versions() > before);
        pending
    }

    /// The receipt is safely in the ledger. It is the version with its goods that is in doubt.
    pub fn buy_in_doubt(&mut self) -> Pending<Granted, NotProcessedYet> {
        self.put_in_doubt(|home| home.players.process_receipt(gem(DOUBTFUL, ADA)))
    }

    /// Fails if `pending`, a request of Ada's server, is answered without waiting for the standby.
    #[track_caller]
    pub fn await_wait_of<T: Debug, E: Debug + From<Error>>(&self, pending: &mut Pending<T, E>) {
        let is_waiting = format!("select exists {}", Pair::waiters("home"));
        wait_until("the request waits for the standby", || {
            let answer = pending.try_take();
            assert!(answer.is_none(), "answered without the standby: {answer:?}");
            self.pair.primary.sql(&is_waiting) == "t"
        });
    }

    #[track_caller]
    pub fn cut_a_wait_of<T: Debug, E: Debug + From<Error>>(&mut self, pending: &mut Pending<T, E>) {
        self.await_wait_of(pending);
        match self.cut {
            Cut::Cancel | Cut::Terminate => return self.interrupt("home"),
            Cut::Timeout => return,
            Cut::Restart => self.pair.primary.stop(),
            Cut::Crash => self.pair.primary.kill(),
        }
        self.pair.primary.start();
    }

    /// Cuts short each wait of the hasty server `name`, until its request has failed.
    #[track_caller]
    pub fn assert_fails<T: Debug, E: Debug + From<Error>>(
        &self,
        name: &str,
        mut pending: Pending<T, E>,
    ) -> E {
        let outcome = wait_for("the request fails", || {
            self.interrupt(name);
            pending.try_take()
        });
        outcome.expect_err("answered without the standby")
    }

    /// No way of reading gives the hasty server `name` the purchase that is in doubt.
    pub fn assert_untold(&self, game: &Game, name: &str) {
        let Game { vault, players, .. } = game;
        let (store, key, page) = (players.store(), key(ADA), Paging::default);
        let versions = VersionQuery::new(Order::NewestFirst);
        let errors = [
            self.assert_fails(name, players.process_receipt(gem(DOUBTFUL, ADA))).reason,
            self.assert_fails(name, players.purchase(DOUBTFUL)),
            self.assert_fails(name, players.purchases(ADA, page())),
            self.assert_fails(name, store.get::<Save>(&key)),
            self.assert_fails(name, store.get_version::<Save>(&key, 2)),
            self.assert_fails(name, store.info(&key)),
            self.assert_fails(name, store.list_versions(&key, versions, page())),
            self.assert_fails(name, store.list_keys(KeyQuery::prefix(""), page())),
            self.assert_fails(name, vault.list_stores("", page())),
            self.assert_fails(name, vault.backup(tempfile::tempdir().unwrap().path())),
        ];
        assert!(errors.iter().all(|error| error.kind() == ErrorKind::Unavailable), "{errors:#?}");
    }

    /// Ends the present waits of one server, and returns once they are over.
    fn interrupt(&self, name: &str) {
        let how = match self.cut {
            Cut::Cancel => "pg_cancel_backend",
            _ => "pg_terminate_backend",
        };
        let primary = &self.pair.primary;
        let waiters = Pair::waiters(name);
        for pid in primary.sql(&waiters).lines() {
            primary.sql(&format!("select {how}({pid})"));
            primary.await_true(&format!("{pid} not in {waiters}"));
        }
    }
}
