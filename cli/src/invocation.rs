//! Commands that the operator may paste.

use std::env;
use std::fmt::Display;
use std::path::Path;

use playervault::Location;

use crate::VAULT_VARIABLE;
use crate::escape::shell_word;
use crate::output::note;

/// How a command starts, so that it reaches this vault and shows no password.
#[derive(Clone)]
pub struct Invocation {
    vault: String,
    lacks_password: bool,
}

impl Invocation {
    /// `given` is the directory or URL as the operator wrote it.
    pub fn new(given: &Path) -> Self {
        let shown = Location::from(given).to_string();
        let has_password = after_scheme(&shown) != after_scheme(&given.to_string_lossy());
        if has_password && env::var_os(VAULT_VARIABLE).is_some_and(|value| value == given) {
            // Spelled out, so that it fails where the variable is not set, and leaves ./saves alone.
            return Self { vault: format!("\"${VAULT_VARIABLE}\""), lacks_password: false };
        }
        Self { vault: shell_word(&shown), lacks_password: has_password }
    }

    /// Prints a line such as "To undo: playervault --vault=saves restore …".
    pub fn suggest(&self, purpose: &str, command: impl Display) {
        let condition = if self.lacks_password { ", with the password in PGPASSWORD" } else { "" };
        note(format_args!("{purpose}{condition}: playervault --vault={} {command}", self.vault));
    }
}

fn after_scheme(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, rest)| rest)
}
