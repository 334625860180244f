//! Keeps an error small when the input that it quotes is not.

use std::borrow::Cow;

const END_BYTES: usize = 256;

/// `text`, without its middle if it is long.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    if text.len() <= 2 * END_BYTES {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(END_BYTES)];
    let tail = &text[text.ceil_char_boundary(text.len() - END_BYTES)..];
    format!("{head}…{tail}").into()
}
