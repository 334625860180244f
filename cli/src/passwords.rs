//! Messages quote arguments, and a URL with a password may be given in any argument's place.

use std::env;
use std::ffi::{OsStr, OsString};

use playervault::Location;

/// What to show in place of `argument`, if there may be a password in it.
fn masked(argument: &OsStr) -> Option<String> {
    let text = argument.to_string_lossy();
    let lowercase = text.to_lowercase();
    let location = Location::from(argument);
    let is_suspect = ["@", "postgres", "password"].iter().any(|sign| lowercase.contains(sign));
    (is_suspect && location.directory().is_err()).then(|| match location.to_string() {
        shown if shown.contains("://") => shown,
        // Still a suspect, so that the masked arguments fail to parse as the real ones did.
        _ => "***://***@***".into(),
    })
}

/// Parts `--name=value` after the `=`. Any other argument is all value, but for its leading dashes.
fn split_option(argument: &str) -> (&str, &str) {
    let value = argument.trim_start_matches('-');
    let after_name = value.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '-');
    let value = after_name.strip_prefix('=').filter(|_| argument != value).unwrap_or(value);
    argument.split_at(argument.len() - value.len())
}

/// The program's arguments, without passwords.
pub fn masked_arguments() -> impl Iterator<Item = OsString> {
    env::args_os().map(|argument| {
        let text = argument.to_string_lossy();
        let (option, value) = split_option(&text);
        let shown = masked(value.as_ref()).map(|shown| format!("{option}{shown}"));
        shown.map_or(argument, OsString::from)
    })
}

/// `message` without the passwords of the arguments that it quotes.
pub fn mask_quoted(mut message: String) -> String {
    for argument in env::args_os() {
        let argument = argument.to_string_lossy();
        let (_, value) = split_option(&argument);
        if let Some(shown) = masked(value.as_ref()) {
            let quoted = format!("{value:?}");
            message = message.replace(&quoted, &format!("{shown:?}")).replace(value, &shown);
        }
    }
    message
}

/// Parses a store's name. A vault's URL in its place would become a store, for all to list.
pub fn store_name(name: &str) -> Result<String, &'static str> {
    match masked(name.as_ref()) {
        Some(_) => Err("a store's name is needed here; give the vault with --vault"),
        None => Ok(name.into()),
    }
}
