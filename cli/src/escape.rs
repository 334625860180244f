//! Keys and values are players' text, and must not be able to drive the operator's terminal.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, line separators, and the marks that change the direction of text.
fn is_hazard(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}')
}

/// Writes hazards as `\u001b`. In JSON they occur only inside strings, where that means the same.
pub fn line(text: &str) -> Cow<'_, str> {
    // Not short-circuiting lets the usual case be checked many bytes at a time.
    let is_plain = text.bytes().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
    if is_plain {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hazard(c) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// `word` as one argument of a command that the operator may paste into a shell.
pub fn shell_word(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:".contains(c)) {
        word.to_owned()
    } else if word.contains(is_hazard) {
        format!("$'{}'", word.as_bytes().escape_ascii())
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
