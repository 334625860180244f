//! Where a vault is, and which backend that means.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::Backend;
use super::embedded::Settings;
use super::local::{Local, Role};
#[cfg(feature = "postgres")]
use super::postgres::{Postgres, Url};
use crate::error::{Error, Result};
use crate::host::Host;

/// Where a vault is: a directory, or a `postgres://` URL. Any path or string converts into it.
///
/// It prints without its password.
///
/// ```
/// let location = playervault::Location::from("postgres://game:secret@db.example/saves");
/// assert!(location.directory().is_err());
/// assert!(!location.to_string().contains("secret"));
/// ```
#[derive(Clone)]
pub struct Location(pub(super) Place);

#[derive(Clone)]
pub(super) enum Place {
    Directory(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Arc<Url>),
    /// Why it cannot be used. Its text is not kept, as any part might be a password.
    Unusable(Error),
}

/// What to do where there is no vault yet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum IfMissing {
    Create,
    Fail,
}

/// How to open a backend.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OpenOptions {
    pub(crate) role: Role,
    pub(crate) settings: Settings,
    /// For a process that cannot be the directory's owner itself.
    pub(crate) wait_for_owner: Duration,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            role: Role::Any,
            settings: Settings::default(),
            wait_for_owner: Duration::from_secs(30),
        }
    }
}

impl Location {
    /// The directory, if this is one.
    ///
    /// # Errors
    /// `InvalidInput` for a URL.
    pub fn directory(&self) -> Result<&Path> {
        match &self.0 {
            Place::Directory(path) => Ok(path),
            _ => Err(Error::invalid("a directory is needed here, not a URL")),
        }
    }

    pub(crate) fn open(
        &self,
        if_missing: IfMissing,
        options: OpenOptions,
        host: &Host,
    ) -> Result<Arc<dyn Backend>> {
        match &self.0 {
            Place::Directory(path) => Ok(Arc::new(Local::open(path, if_missing, options, host)?)),
            #[cfg(feature = "postgres")]
            Place::Postgres(url) => {
                Ok(Arc::new(Postgres::open(url, if_missing, options.settings.cache_bytes, host)?))
            }
            Place::Unusable(error) => Err(error.clone()),
        }
    }
}

impl Place {
    fn of(path: &Path) -> Result<Self> {
        let text = path.to_string_lossy();
        if text.starts_with("postgres://") || text.starts_with("postgresql://") {
            return Self::in_postgres(&text);
        }
        // As a directory, a mistyped URL would make an empty vault, with a password in its name.
        let lowercase = text.to_lowercase();
        let signs = ["://", "postgres:", "postgresql:", "password=", "dbname="];
        let first_part = lowercase.split(['/', '\\']).next().unwrap_or_default();
        let has_login = first_part.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
        if has_login || signs.iter().any(|sign| lowercase.contains(sign)) {
            return Err(Error::invalid(
                "a vault is a directory, or a URL that starts with postgres://; this looks like \
                 another kind of URL or connection string",
            ));
        }
        Ok(Self::Directory(path.into()))
    }

    #[cfg(feature = "postgres")]
    fn in_postgres(url: &str) -> Result<Self> {
        Ok(Self::Postgres(Arc::new(Url::parse(url)?)))
    }

    #[cfg(not(feature = "postgres"))]
    fn in_postgres(_: &str) -> Result<Self> {
        Err(Error::invalid("a postgres:// URL needs playervault's feature `postgres`"))
    }
}

impl<T: AsRef<Path>> From<T> for Location {
    fn from(text: T) -> Self {
        Self(Place::of(text.as_ref()).unwrap_or_else(Place::Unusable))
    }
}

impl From<&Location> for Location {
    fn from(location: &Location) -> Self {
        location.clone()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Directory(path) => path.display().fmt(f),
            #[cfg(feature = "postgres")]
            Place::Postgres(url) => url.fmt(f),
            Place::Unusable(_) => f.write_str("<an unusable URL>"),
        }
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_url_is_neither_a_directory_nor_shown() {
        for text in [
            "POSTGRES://game:QQ@db/saves",
            " postgres://game:QQ@db",
            "postgres:/game:QQ@db",
            "game:QQ@db/saves",
            "host=db password=QQ",
            "mysql://game:QQ@db",
        ] {
            let location = Location::from(text);
            assert!(
                location.directory().is_err() && !format!("{location:?}").contains("QQ"),
                "{text}"
            );
        }
        for path in ["saves", "postgres", "C:\\me@home\\saves", "backups/12:30@eu"] {
            assert_eq!(Location::from(path).directory(), Ok(Path::new(path)));
        }
    }
}
