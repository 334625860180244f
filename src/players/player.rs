//! Names one player record.

use std::fmt;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::record::{Address, UserId};
use crate::store::Store;

/// A user, or one of a user's characters. Any [`UserId`], number, UUID or text converts into one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Player(Arc<(UserId, Option<Box<str>>)>);

impl Player {
    /// One of a user's characters.
    pub fn with_slot(id: impl Into<UserId>, slot: &str) -> Self {
        Self(Arc::new((id.into(), Some(slot.into()))))
    }

    /// The user.
    pub fn id(&self) -> &UserId {
        &self.0.0
    }

    /// The character, or `None` for the user's main record.
    pub fn slot(&self) -> Option<&str> {
        self.0.1.as_deref()
    }

    /// The record's key: `User_<id>` or `User_<id>/Profile/<slot>`.
    pub fn key(&self) -> String {
        self.to_string()
    }

    pub(super) fn address_in(&self, store: &Store) -> Result<Address> {
        let limits = &store.client().limits;
        limits.check_name("the player id", self.id().as_str())?;
        self.slot().map(|slot| limits.check_name("the slot", slot)).transpose()?;
        // Otherwise an id could name another player's character.
        if self.id().as_str().contains('/') {
            return Err(Error::invalid(format_args!(
                "the player id {:?} contains a /",
                self.id().as_str()
            )));
        }
        store.address(&self.key())
    }
}

impl<T: Into<UserId>> From<T> for Player {
    fn from(id: T) -> Self {
        Self(Arc::new((id.into(), None)))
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
        write!(f, "User_{}", self.id())?;
        self.slot().map_or(Ok(()), |slot| write!(f, "/Profile/{slot}"))
    }
}

impl fmt::Debug for Player {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.key(), f)
    }
}
