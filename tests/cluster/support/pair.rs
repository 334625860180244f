//! A primary with a synchronous standby.

use super::Cluster;

/// Defaults under which a careless client would not wait for the standby, would not hear that its
/// wait was cut short, and would not see what others commit while it waits for a lock.
const AGAINST_US: &str = "
    synchronous_commit = off
    client_min_messages = error
    default_transaction_isolation = serializable";

pub struct Pair {
    pub standby: Cluster,
    pub primary: Cluster,
}

impl Pair {
    pub fn start() -> Self {
        Self::start_with("")
    }

    pub fn start_with_bad_defaults() -> Self {
        Self::start_with(AGAINST_US)
    }

    fn start_with(settings: &str) -> Self {
        let primary = Cluster::start_with(settings);
        let pair = Self { standby: primary.start_standby(), primary };
        // After the copy, so that the standby waits for nobody once it is promoted.
        pair.primary.set("synchronous_standby_names", "*");
        pair.await_replication();
        pair
    }

    pub fn url(&self) -> String {
        self.primary.url_of(format_args!("{},{}", self.primary.port, self.standby.port))
    }

    pub fn stop_standby(&mut self) {
        self.standby.stop();
        self.primary.await_true("not exists (select from pg_stat_replication)");
    }

    pub fn bring_standby_back(&mut self) {
        self.standby.start();
        self.await_replication();
    }

    pub fn promote(&self) {
        assert_eq!(self.standby.sql("select pg_promote()"), "t");
    }

    /// The primary's processes that wait for the standby on behalf of `application`, as a query.
    pub fn waiters(application: &str) -> String {
        format!(
            "(select pid from pg_stat_activity
            where wait_event = 'SyncRep' and application_name = '{application}')"
        )
    }

    pub fn await_waiter(&self, application: &str) {
        self.primary.await_true(&format!("exists {}", Self::waiters(application)));
    }

    fn await_replication(&self) {
        self.primary.await_true(
            "exists (select from pg_stat_replication
            where sync_state = 'sync' and state = 'streaming')",
        );
    }
}
