//! Keeps the leases of living clients across a change of owner, and ends those of dead ones.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::super::Home;
use super::super::presence::Sign;
use crate::backend::embedded::Embedded;
use crate::backend::{Backend, Commit, CommitId, Mutation, Pace, Write};
use crate::error::Result;
use crate::record::Origin;

/// A dead client's locks are free after two looks. In between, its last requests are read, so that
/// no renewal among them can bring its lease back.
const LOOK_EVERY: Duration = Duration::from_millis(500);

pub(super) struct ClientLeases {
    engine: Arc<Embedded>,
    directory: PathBuf,
    last_commit: CommitId,
}

impl ClientLeases {
    pub(super) fn new(engine: Arc<Embedded>, home: &Home) -> Self {
        let last_commit = CommitId { client: home.host.random.id(), lane: 0, sequence: 0 };
        Self { engine, directory: home.directory.clone(), last_commit }
    }

    /// The engine voids every lease as it opens. This gives each living client a full expiry again.
    pub(super) async fn carry_on(&mut self) {
        for sign in Sign::all_in(&self.directory) {
            if !sign.is_alive {
                let _ = fs::remove_file(sign.path);
            } else if let Some(renewal) = sign.renewal
                && let Err(error) = self.commit(renewal).await
            {
                tracing::warn!(%error, "a client's locks can be taken until it renews its lease");
            }
        }
    }

    pub(super) async fn end_those_of_the_dead(mut self) {
        let mut seen_dead = BTreeSet::new();
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let seen_before = std::mem::take(&mut seen_dead);
            for sign in Sign::all_in(&self.directory).into_iter().filter(|sign| !sign.is_alive) {
                seen_dead.insert(sign.path.clone());
                if seen_before.contains(&sign.path) && self.end(sign.renewal).await.is_ok() {
                    let _ = fs::remove_file(sign.path);
                }
            }
        }
    }

    async fn end(&mut self, renewal: Option<Write>) -> Result<()> {
        let Some(Write { address, .. }) = renewal else { return Ok(()) };
        self.commit(Write::entry(address, None, Mutation::DeleteEntry)).await
    }

    async fn commit(&mut self, write: Write) -> Result<()> {
        self.last_commit.sequence += 1;
        let (id, writes) = (self.last_commit, vec![write]);
        let origin = Origin::Request(self.engine.now());
        let commit = Commit { id, in_doubt_since: None, writes, pace: Pace::Prompt, origin };
        self.engine.commit(&commit).await.map(drop)
    }
}
