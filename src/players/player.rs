//! Names one player record.

use std::fmt;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::record::{Address, UserId};
use crate::store::Store;
use crate::value::Limits;

/// A user, or one of a user's characters. Any [`UserId`], number, UUID or text converts into one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Player(Arc<(UserId, Part)>);

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Part {
    Main,
    Slot(Box<str>),
    /// No user's: the id is the whole key.
    AnyKey,
}

impl Player {
    /// One of a user's characters.
    pub fn with_slot(id: impl Into<UserId>, slot: &str) -> Self {
        Self(Arc::new((id.into(), Part::Slot(slot.into()))))
    }

    /// Any key that is no user's, as [`join_key`](crate::Players::join_key) takes it.
    pub fn of_key(key: &str) -> Self {
        Self(Arc::new((key.into(), Part::AnyKey)))
    }

    /// Whose ledger a record with this key has.
    pub(crate) fn owner_of(key: &str) -> Option<Self> {
        let rest = key.strip_prefix("User_")?;
        match rest.split_once('/') {
            Some((id, rest)) => Some(Self::with_slot(id, rest.strip_prefix("Profile/")?)),
            None => Some(rest.into()),
        }
    }

    /// `false` for a session from [`join_key`](crate::Players::join_key), whose [`id`](Self::id) is its key.
    pub fn is_user(&self) -> bool {
        self.0.1 != Part::AnyKey
    }

    /// The user.
    pub fn id(&self) -> &UserId {
        &self.0.0
    }

    /// The character, or `None` for the user's main record.
    pub fn slot(&self) -> Option<&str> {
        match &self.0.1 {
            Part::Slot(slot) => Some(slot),
            _ => None,
        }
    }

    /// The record's key: `User_<id>` or `User_<id>/Profile/<slot>`.
    pub fn key(&self) -> String {
        self.to_string()
    }

    pub(super) fn address_in(&self, store: &Store) -> Result<Address> {
        if self.is_user() {
            self.check(&store.client().limits)?;
        }
        store.address(&self.key())
    }

    /// Fails unless this is a user's record.
    pub(crate) fn check(&self, limits: &Limits) -> Result<()> {
        if !self.is_user() {
            return Err(Error::invalid(format_args!("{self:?} is a key, and not a player")));
        }
        limits.check_name("the player id", self.id().as_str())?;
        self.slot().map(|slot| limits.check_name("the slot", slot)).transpose()?;
        // Otherwise an id could name another player's character.
        if self.id().as_str().contains('/') {
            return Err(Error::invalid(format_args!(
                "the player id {:?} contains a /",
                self.id().as_str()
            )));
        }
        limits.check_name("the key", &self.key())
    }
}

impl<T: Into<UserId>> From<T> for Player {
    fn from(id: T) -> Self {
        Self(Arc::new((id.into(), Part::Main)))
    }
}

impl From<&Player> for Player {
    fn from(player: &Player) -> Self {
        player.clone()
    }
}

/// Prints the key.
impl fmt::Display for Player {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.is_user() { "User_" } else { "" }, self.id())?;
        self.slot().map_or(Ok(()), |slot| write!(f, "/Profile/{slot}"))
    }
}

impl fmt::Debug for Player {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.key(), f)
    }
}
