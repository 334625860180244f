//! Reads every stored version, over a connection that has no faults.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use playervault::{ErrorKind, KeyInfo, Paging, Result, Store, Vault, VersionQuery};

use crate::game::{self, HOLDERS, Name, REGISTRY, Save};
use crate::invariants;
use crate::reached::Case;
use crate::world::World;

/// The versions of each player and of the chest, oldest first.
pub type History = BTreeMap<u64, Vec<Version>>;

/// The stored owner of each name that was tried for.
pub type Registry = BTreeMap<Name, Option<u64>>;

#[derive(Debug)]
pub struct Version {
    pub info: KeyInfo,
    pub save: Save,
}

/// The last save of `player`, or an empty one.
pub fn latest(history: &History, player: u64) -> &Save {
    static EMPTY: LazyLock<Save> = LazyLock::new(Save::default);
    history[&player].last().map_or(&EMPTY, |version| &version.save)
}

impl World {
    /// The servers go on meanwhile. What they are told is observed only afterwards, so every fact
    /// is older than the history that it is checked against.
    pub fn audit(&mut self) {
        self.facts.note("audit".into());
        let connection = self.simulation.connect().unwrap();
        let vault = self.simulation.open(Vault::builder(), &connection).unwrap();
        let read = HOLDERS
            .map(|player| Ok((player, self.versions(&game::store(&vault, player), player)?)));
        let history = read.collect::<Result<History>>();
        match history.and_then(|history| Ok((history, self.registry(&vault)?))) {
            Ok((history, registry)) => {
                invariants::check_all(&self.facts, &self.history, &history);
                if self.is_still_newest(&vault, &history) {
                    invariants::check_balance(&self.facts, &history);
                    invariants::check_names(&self.facts, &history, &registry);
                    self.facts.reached.count(Case::ItemCount, 1);
                }
                self.history = history;
            }
            // The disk has stopped, or fails so often that a write stays in doubt. The last audits
            // run on a disk that works.
            Err(error) => assert!(
                self.simulation.disk().is_stopped() || error.to_string().contains("still in doubt"),
                "audit: {error:?}"
            ),
        }
    }

    fn registry(&mut self, vault: &Vault) -> Result<Registry> {
        let store = vault.store(REGISTRY).unwrap();
        let mut owner = |name| self.simulation.run(store.get(&game::name_key(name))).unwrap();
        self.facts.names.keys().map(|name| Ok((*name, owner(*name)?))).collect()
    }

    /// The players are read one by one. If none has been saved since, they are of one moment.
    fn is_still_newest(&mut self, vault: &Vault, history: &History) -> bool {
        history.iter().all(|(player, versions)| {
            let newest = versions.last().map(|version| version.info.version());
            let listed = self.list(&game::store(vault, *player), &game::key(*player));
            listed.is_ok_and(|listed| listed.last().map(KeyInfo::version) == newest)
        })
    }

    fn versions(&mut self, store: &Store, player: u64) -> Result<Vec<Version>> {
        let key = game::key(player);
        let mut listed = self.list(store, &key)?;
        loop {
            let read = listed.iter().map(|info| self.version(store, &key, info));
            let error = match read.collect::<Result<_>>() {
                Err(error) if error.kind() == ErrorKind::NotFound => error,
                outcome => return outcome,
            };
            // Only a compaction since the listing excuses a version that cannot be read.
            let before = std::mem::replace(&mut listed, self.list(store, &key)?);
            let is_listed = |old: &KeyInfo| listed.iter().any(|new| new.version() == old.version());
            assert!(!before.iter().all(is_listed), "a listed version is missing: {error:?}");
        }
    }

    fn list(&mut self, store: &Store, key: &str) -> Result<Vec<KeyInfo>> {
        let list = store.list_versions(key, VersionQuery::default(), Paging::first(10_000));
        Ok(self.simulation.run(list).unwrap()?.items)
    }

    fn version(&mut self, store: &Store, key: &str, info: &KeyInfo) -> Result<Version> {
        let save = self.simulation.run(store.get_version(key, info.version())).unwrap()?;
        Ok(Version { info: info.clone(), save: save.expect("nobody removes a player") })
    }
}
