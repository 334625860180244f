//! The process that owns the directory: the engine, and the socket in front of it.

mod answer;
mod connection;
mod leases;
mod listen;

use std::sync::Arc;

use parking_lot::Mutex;

use self::leases::ClientLeases;
use super::residence::Residence;
use super::{Home, Role};
use crate::backend::embedded::Embedded;
use crate::backend::{Backend, IfMissing};
use crate::error::Result;

pub(super) struct Owner {
    pub(super) engine: Arc<Embedded>,
    residence: Mutex<Option<Residence>>,
}

impl Owner {
    /// Fails with `InUse` if the directory has an owner. It blocks its runtime while it recovers,
    /// and leaves tasks on it, which must be gone before it is closed.
    pub(super) async fn take_over(home: &Home, if_missing: IfMissing) -> Result<Self> {
        let Home { directory, options, host } = home;
        let engine = Embedded::open(directory, if_missing, options.settings, host.clone())?;
        let engine = Arc::new(engine);
        if options.role.uses_the_socket() {
            let mut leases = ClientLeases::new(engine.clone(), home);
            // Before anyone can look, or a living client's locks would seem to have lapsed.
            leases.carry_on().await;
            tokio::spawn(leases.end_those_of_the_dead());
            listen::start(directory.clone(), engine.clone());
        }
        // Without it, those who cannot connect wait where they would have failed.
        let residence = (options.role != Role::Visitor).then(|| Residence::take(directory).ok());
        Ok(Self { engine, residence: Mutex::new(residence.flatten()) })
    }

    /// From now on, whoever cannot connect waits for the directory.
    pub(super) fn give_notice(&self) {
        self.residence.lock().take();
    }

    pub(super) fn close(&self) {
        self.give_notice();
        self.engine.close();
    }
}
