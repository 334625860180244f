//! Says where a game keeps a user's data, apart from the players' own keys.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::record::{Address, GLOBAL_SCOPE, Reserved, Selection, UserId};
use crate::store::requests::{Class, Storage};
use crate::store::{Pending, Vault};

const LIST: &str = "templates";
const TOKEN: &str = "{UserId}";
/// Each is part of every erasure's barrier.
const MAX_TEMPLATES: usize = 100;

/// The three kinds of store. Those of one name share nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StoreKind {
    /// A [`Store`](crate::Store).
    #[default]
    Data,
    /// An [`OrderedStore`](crate::OrderedStore).
    Ordered,
    /// A [`TemporaryStore`](crate::TemporaryStore).
    Temporary,
}

/// Keys that are one user's. `{UserId}` stands for the id, in any of its names.
///
/// It is for data stores, and one for a key or a prefix is for the global scope, unless you say otherwise.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[must_use]
pub struct Template {
    kind: StoreKind,
    store: String,
    /// `None` for all of them.
    scope: Option<String>,
    #[serde(flatten)]
    keys: Keys,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Keys {
    Key(String),
    Prefix(String),
}

impl Template {
    /// One key, such as `Bank_{UserId}`.
    pub fn key(store: &str, key: &str) -> Self {
        Self { keys: Keys::Key(key.into()), ..Self::store(store) }.in_scope(GLOBAL_SCOPE)
    }

    /// The keys that start with `prefix`, such as `Pet_{UserId}/`.
    pub fn prefix(store: &str, prefix: &str) -> Self {
        Self { keys: Keys::Prefix(prefix.into()), ..Self::store(store) }.in_scope(GLOBAL_SCOPE)
    }

    /// A whole store, such as `Plot_{UserId}`, or with [`in_scope`](Self::in_scope) a whole scope.
    pub fn store(store: &str) -> Self {
        let keys = Keys::Prefix(String::new());
        Self { kind: StoreKind::Data, store: store.into(), scope: None, keys }
    }

    /// The same within `scope`.
    pub fn in_scope(self, scope: &str) -> Self {
        Self { scope: Some(scope.into()), ..self }
    }

    /// The same for another kind of store.
    pub fn of_kind(self, kind: StoreKind) -> Self {
        Self { kind, ..self }
    }

    /// The user's keys, named as those of a data store. `None` if the id spells the global scope, which
    /// is everybody's.
    pub(super) fn filled(&self, user: &UserId) -> Option<(StoreKind, Selection)> {
        let fill = |name: &str| name.replace(TOKEN, user.as_str());
        let store = fill(&self.store);
        let selection = match (&self.scope, &self.keys) {
            (None, _) => Selection::Prefix(Address::store_prefix(&store)),
            (Some(scope), _) if scope.contains(TOKEN) && fill(scope) == GLOBAL_SCOPE => {
                return None;
            }
            (Some(scope), Keys::Key(key)) => {
                Selection::Key(Address::new(&store, &fill(scope), &fill(key)))
            }
            (Some(scope), Keys::Prefix(prefix)) => {
                Selection::Prefix(Address::new(&store, &fill(scope), &fill(prefix)))
            }
        };
        Some((self.kind, selection))
    }

    /// Fails if `user`'s keys could be those of a user whose id is the start of this one.
    pub(super) fn check_tells_apart(&self, user: &UserId) -> Result<()> {
        match self.ends_of_the_id().flatten().find(|end| user.as_str().contains(*end)) {
            Some(end) => Err(Error::invalid(format_args!(
                "the user id {:?} contains {end:?}, which ends the id in the template for {self}",
                user.as_str()
            ))),
            None => Ok(()),
        }
    }

    /// What follows each `{UserId}` in a prefix.
    fn ends_of_the_id(&self) -> impl Iterator<Item = Option<char>> {
        let prefix = if let Keys::Prefix(prefix) = &self.keys { prefix.as_str() } else { "" };
        prefix.split(TOKEN).skip(1).map(|after| after.chars().next())
    }

    fn check(&self, vault: &Vault) -> Result<()> {
        let (Keys::Key(key) | Keys::Prefix(key)) = &self.keys;
        let scope = self.scope.as_deref().unwrap_or(GLOBAL_SCOPE);
        let store = vault.store(&self.store)?.in_scope(scope)?;
        if self.keys != Keys::Prefix(String::new()) {
            store.address(key)?;
        }
        let names = [self.store.as_str(), scope, key];
        let runs_on = |name: &&str| {
            name.match_indices(TOKEN).any(|(at, _)| {
                let (before, after) = (&name[..at], &name[at + TOKEN.len()..]);
                before.ends_with(char::is_numeric)
                    || after.starts_with(char::is_numeric)
                    || after.starts_with(TOKEN)
            })
        };
        let refusal = if !names.iter().any(|name| name.contains(TOKEN)) {
            "it has no {UserId}, which is spelled just so"
        } else if names.iter().any(runs_on) {
            "a digit beside {UserId} would make one user's id look like another's"
        } else if self.ends_of_the_id().any(|end| end.is_none_or(char::is_alphanumeric)) {
            "a prefix needs a separator such as / after {UserId}, or user 12 would match user 123"
        } else {
            return Ok(());
        };
        Err(Error::invalid(refusal))
    }
}

impl StoreKind {
    /// What goes in front of the word "store".
    pub(super) fn adjective(self) -> &'static str {
        match self {
            Self::Data => "",
            Self::Ordered => "ordered ",
            Self::Temporary => "temporary ",
        }
    }

    /// The reserved store that holds its keys, if they are plain entries.
    pub(super) fn home(self) -> Option<Reserved> {
        match self {
            Self::Data => None,
            Self::Ordered => Some(Reserved::Ordered),
            Self::Temporary => Some(Reserved::Temporary),
        }
    }
}

impl fmt::Display for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}store {:?}", self.kind.adjective(), self.store)?;
        let is_whole = self.keys == Keys::Prefix(String::new());
        if let Some(scope) = self.scope.as_ref().filter(|scope| is_whole || *scope != GLOBAL_SCOPE)
        {
            write!(f, ", scope {scope:?}")?;
        }
        match &self.keys {
            _ if is_whole => f.write_str(", every key"),
            Keys::Key(key) => write!(f, ", key {key:?}"),
            Keys::Prefix(prefix) => write!(f, ", keys that start with {prefix:?}"),
        }
    }
}

impl Vault {
    /// The templates that every [`Erasure`](super::Erasure) follows, in order of kind and store.
    pub fn templates(&self) -> Pending<Vec<Template>> {
        self.client().request([address()].into(), Class::Normal, |turn| async move {
            Ok(Vec::from_iter(saved(&turn).await?))
        })
    }

    /// Saves `template` in the vault, so that the tool follows it too. `false` if it was there already.
    ///
    /// # Errors
    /// `InvalidInput` if it has no `{UserId}`, if it could match another user's keys, and past 100.
    pub fn add_template(&self, template: Template) -> Pending<bool> {
        if let Err(error) = template.check(self) {
            return Pending::failed(error.about(format_args!("the template for {template}")));
        }
        self.change_templates(move |all| all.insert(template.clone()))
    }

    /// Takes `template` out of the vault, and leaves the data alone. `false` if it was not there.
    pub fn remove_template(&self, template: Template) -> Pending<bool> {
        self.change_templates(move |all| all.remove(&template))
    }

    fn change_templates(
        &self,
        change: impl Fn(&mut BTreeSet<Template>) -> bool + Send + 'static,
    ) -> Pending<bool> {
        let within_limit = move |all: &mut BTreeSet<Template>| {
            let is_changed = change(all);
            if all.len() > MAX_TEMPLATES {
                return Err(Error::invalid(format_args!(
                    "a vault has at most {MAX_TEMPLATES} templates"
                )));
            }
            Ok(is_changed)
        };
        self.client().request([address()].into(), Class::Normal, |turn| async move {
            turn.change_list(&address(), LIST, within_limit).await
        })
    }
}

fn address() -> Address {
    Reserved::Templates.address("")
}

pub(super) async fn saved(storage: &Storage) -> Result<BTreeSet<Template>> {
    storage.read_list(&address(), LIST).await
}
