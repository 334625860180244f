//! Picks addresses by their shape, and so also those that no listing shows any more.

use serde::{Deserialize, Serialize};

use super::{Address, Selection, VersionInfo};

/// Matches a whole address from left to right, and never goes back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pattern(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Part {
    Text(String),
    /// Stands for a text that must not be stored.
    Checksum {
        bytes: usize,
        crc: u32,
    },
    /// Anything up to the next NUL, but a reserved store's name, which starts with the byte 1.
    Name,
    /// Any text of this length.
    Bytes(usize),
    Rest,
}

/// The addresses that any of some patterns match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Patterns(Vec<Pattern>);

impl Pattern {
    pub(crate) fn exactly(address: &Address) -> Self {
        Self::default().then_text(address.as_str())
    }

    pub(crate) fn under(prefix: &Address) -> Self {
        Self::exactly(prefix).then(Part::Rest)
    }

    pub(crate) fn then(mut self, part: Part) -> Self {
        match (self.0.last_mut(), part) {
            (Some(Part::Text(text)), Part::Text(more)) => text.push_str(&more),
            (_, part) => self.0.push(part),
        }
        self
    }

    pub(crate) fn then_text(self, text: &str) -> Self {
        self.then(Part::Text(text.to_owned()))
    }

    pub(crate) fn then_all(self, rest: Self) -> Self {
        rest.0.into_iter().fold(self, Self::then)
    }

    fn matches(&self, address: &str) -> bool {
        let rest = self.0.iter().try_fold(address, |rest, part| match part {
            Part::Text(text) => rest.strip_prefix(text),
            Part::Checksum { bytes, crc } => {
                let (text, rest) = rest.split_at_checked(*bytes)?;
                (crc32fast::hash(text.as_bytes()) == *crc).then_some(rest)
            }
            Part::Name => rest.get(rest.bytes().position(|byte| byte <= 1)?..),
            Part::Bytes(count) => rest.get(*count..),
            Part::Rest => Some(""),
        });
        rest == Some("")
    }

    /// The last text that is not only separators, since that is the most particular.
    fn telltale(&self) -> &str {
        let telling = self.0.iter().rev().find_map(|part| match part {
            Part::Text(text) if text.contains(|c| c != '\0') => Some(text.as_str()),
            _ => None,
        });
        telling.unwrap_or("\0")
    }
}

impl Patterns {
    pub(crate) fn select(&self, address: &Address) -> bool {
        self.0.iter().any(|pattern| pattern.matches(address.as_str()))
    }

    /// They select the same, and hold none of its text.
    pub(super) fn concealed(&self) -> Self {
        let conceal = |part: &Part| match part {
            Part::Text(text) => {
                Part::Checksum { bytes: text.len(), crc: crc32fast::hash(text.as_bytes()) }
            }
            other => other.clone(),
        };
        self.0.iter().map(|pattern| Pattern(pattern.0.iter().map(conceal).collect())).collect()
    }

    /// Every selected address contains one of these, so they narrow a search of raw bytes.
    pub(crate) fn telltales(&self) -> Vec<&[u8]> {
        let mut all = Vec::from_iter(self.0.iter().map(|pattern| pattern.telltale().as_bytes()));
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Makes the version's links to selected keys name nobody, and returns whether it had any.
    pub(crate) fn unlink(&self, version: &mut VersionInfo) -> bool {
        let selected = version.linked.iter_mut().filter(|link| self.select(link));
        selected.map(|link| *link = Address::erased()).count() > 0
    }
}

impl From<&Selection> for Pattern {
    fn from(selection: &Selection) -> Self {
        match selection {
            Selection::Key(key) => Self::exactly(key),
            Selection::Prefix(prefix) => Self::under(prefix),
        }
    }
}

impl FromIterator<Pattern> for Patterns {
    fn from_iter<I: IntoIterator<Item = Pattern>>(patterns: I) -> Self {
        Self(Vec::from_iter(patterns))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_addresses_only() {
        let pattern = Pattern::default().then(Part::Name).then_text("\0\0").then(Part::Bytes(1));
        let patterns = Patterns::from_iter([pattern.then_text("12")]);
        for (address, matches) in [
            ("S\0\0a12", true),
            ("S\0\0a123", false),
            ("S\0\0a112", false),
            ("S\0eu\0a12", false),
            ("S\0\0é12", false),
            ("S\0\0", false),
            ("\u{1}receipts\0\0a12", false),
        ] {
            for patterns in [&patterns, &patterns.concealed()] {
                assert_eq!(patterns.select(&Address::from_text(address)), matches, "{address:?}");
            }
        }
    }
}
