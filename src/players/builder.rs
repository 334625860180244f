//! The settings of a set of players.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::privacy::Privacy;
use super::roster::{Handler, Roster, Rules};
use super::{Players, Receipt, Transaction, WhenLocked, autosave};
use crate::error::{Error, Result};
use crate::store::{LockOptions, Vault};
use crate::value::Document;
use crate::value::defaults::Defaults;

/// Settings for [`Players`]. A bad setting is reported by [`build`](Self::build).
#[must_use]
pub struct PlayersBuilder {
    vault: Vault,
    store: String,
    rules: Rules,
    private: Vec<String>,
    first_error: Option<Error>,
}

impl PlayersBuilder {
    pub(super) fn new(vault: &Vault, store: &str) -> Self {
        let rules = Rules {
            defaults: Defaults::empty(),
            validator: None,
            products: HashMap::new(),
            refunds: HashMap::new(),
            migrations: BTreeMap::new(),
            privacy: Privacy::of(vault, store),
            when_locked: WhenLocked::default(),
            handover_grace: Duration::from_millis(250),
            autosave: Duration::from_secs(1),
            locking: LockOptions::default(),
        };
        let (vault, store) = (vault.clone(), store.to_owned());
        Self { vault, store, rules, private: Vec::new(), first_error: None }
    }

    /// What a new player starts with: a struct or a map. Default: the empty map.
    ///
    /// At each load, a record gets the struct fields that it lacks, at any depth. What the type
    /// can do without is never filled in: map entries, skipped fields, and the fields of another
    /// enum variant. So a starter item does not come back once it is gone. Defaults that are a
    /// plain map or JSON value fill in their top-level entries only.
    pub fn defaults(mut self, defaults: impl Serialize + DeserializeOwned) -> Self {
        match Defaults::new(&defaults, &self.vault.client().limits) {
            Ok(defaults) => self.rules.defaults = defaults,
            Err(error) => self.refuse(error.about("the defaults")),
        }
        self
    }

    /// Checks each stored record, with its defaults filled in, before it is locked. An error
    /// fails the load and leaves the record as it was.
    ///
    /// It also checks an operator's edit of a player who is online. It runs on a callback thread, and may
    /// run again for one load.
    pub fn validate(
        mut self,
        check: impl Fn(&Document) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.rules.validator = Some(Box::new(check));
        self
    }

    /// What a purchase of `product` gives. If `grant` fails or panics it changes nothing, and the
    /// purchase stays pending.
    ///
    /// It runs on a callback thread while the player's data is held, so keep it short. After a
    /// crash or a restore it runs again on data from before its first run, so it should change
    /// nothing but the transaction.
    pub fn product<R>(
        mut self,
        product: &str,
        grant: impl Fn(&mut Transaction<'_>, &Receipt) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        let added = add_handler(&mut self.rules.products, product, grant);
        self.unless_refused(added)
    }

    /// What a [refund](Players::refund) of `product` takes back. It gets the purchase's receipt, and runs
    /// as a [`product`](Self::product) handler does. Until it succeeds, the refund stays pending.
    pub fn refund<R>(
        mut self,
        product: &str,
        revoke: impl Fn(&mut Transaction<'_>, &Receipt) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        let added = add_handler(&mut self.rules.refunds, product, revoke);
        self.unless_refused(added)
    }

    /// The step that brings a record from the schema before to schema `number`. Records without a number
    /// have 0, and the highest one here is that of all that this server saves.
    ///
    /// A load runs the steps that its record lacks, in order, before the defaults are filled in. If one
    /// fails or panics, so does the load, and the record stays as it was. They run on a callback thread,
    /// and may run again on the same stored value, so they should change nothing but the transaction.
    pub fn migration<R>(
        mut self,
        number: u32,
        step: impl Fn(&mut Transaction<'_>) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        let step = move |tx: &mut Transaction<'_>| step(tx).map(drop);
        if number == 0 || self.rules.migrations.insert(number, Box::new(step)).is_some() {
            self.refuse(Error::invalid(format_args!(
                "migrations count from 1, each once, so {number} cannot be added"
            )));
        }
        self
    }

    /// Keeps `path` out of every [`Feed`](crate::Feed). `*` stands for any key or element, as in
    /// `items/*/seed`. [`build`](Self::build) starts to save the path with the store, so that older
    /// servers hide it too. [`Players::save_private_paths`] waits for that.
    pub fn private(mut self, path: impl AsRef<str>) -> Self {
        self.private.push(path.as_ref().to_owned());
        self
    }

    /// What a join does if another session holds the player. Default [`WhenLocked::HandOver`].
    pub fn when_locked(mut self, choice: WhenLocked) -> Self {
        self.rules.when_locked = choice;
        self
    }

    /// How long after [`ReleaseRequested`](crate::EventKind::ReleaseRequested) a session leaves by itself.
    /// Default 250 ms.
    pub fn handover_grace(mut self, grace: Duration) -> Self {
        self.rules.handover_grace = grace;
        self
    }

    /// How often each changed player is saved. Default 1 s, at least 50 ms.
    pub fn autosave_every(mut self, interval: Duration) -> Self {
        if interval < autosave::MIN_TICK {
            self.refuse(Error::invalid("the autosave interval must be at least 50 ms"));
        }
        self.rules.autosave = interval;
        self
    }

    /// For how long a join waits for another session to leave, as in [`LockOptions::wait`].
    pub fn lock_wait(mut self, wait: Duration) -> Self {
        self.rules.locking = self.rules.locking.wait(wait);
        self
    }

    /// Starts the autosaves and returns the players.
    pub fn build(self) -> Result<Players> {
        self.first_error.map_or(Ok(()), Err)?;
        if let Some((missing, _)) =
            (1..).zip(self.rules.migrations.keys()).find(|(due, number)| due != *number)
        {
            return Err(Error::invalid(format_args!("migration {missing} is missing")));
        }
        let store = self.vault.store(&self.store)?;
        self.rules.privacy.add(&self.private)?;
        let roster = Arc::new(Roster::new(store.client().clone(), self.store, self.rules));
        self.vault.enlist(Arc::<Roster>::downgrade(&roster));
        roster.client.mailbox.add(Arc::<Roster>::downgrade(&roster));
        autosave::start(&roster);
        let players = Players { roster, store };
        if !self.private.is_empty() {
            drop(players.save_private_paths());
        }
        Ok(players)
    }

    fn refuse(&mut self, error: Error) {
        self.first_error.get_or_insert(error);
    }

    fn unless_refused(self, outcome: Result<()>) -> Self {
        Self { first_error: self.first_error.or(outcome.err()), ..self }
    }
}

fn add_handler<R>(
    handlers: &mut HashMap<String, Handler>,
    product: &str,
    handler: impl Fn(&mut Transaction<'_>, &Receipt) -> Result<R> + Send + Sync + 'static,
) -> Result<()> {
    let handler = move |tx: &mut Transaction<'_>, receipt: &Receipt| handler(tx, receipt).map(drop);
    match handlers.insert(product.to_owned(), Box::new(handler)) {
        None => Ok(()),
        Some(_) => Err(Error::invalid(format_args!("the product {product:?} has two handlers"))),
    }
}
