//! Decides whether bytes are a value that will come back exactly.

use super::limits::Limits;
use super::path::Path;
use super::token::{Key, Token, take_token};
use crate::error::Error;

/// A reason to refuse a value, and where in it.
pub(super) struct Flaw {
    pub(super) path: Path,
    pub(super) error: Error,
}

/// A container that the scan is inside of.
struct Level {
    is_map: bool,
    /// Children in all and children finished. In a map, keys count as children.
    children: usize,
    done: usize,
    /// Where the child being read starts.
    child_start: usize,
    /// Where this map's keys start in `Scan::keys`.
    first_key: usize,
}

struct Scan<'a> {
    levels: Vec<Level>,
    /// The keys seen so far of every open map, outermost first.
    keys: Vec<Key<'a>>,
}

/// Checks `bytes` and returns how deep they nest. It does not recurse, and allocates nothing
/// on the word of a length prefix.
pub(super) fn check(bytes: &[u8], limits: &Limits) -> Result<usize, Flaw> {
    let mut scan = Scan { levels: Vec::new(), keys: Vec::new() };
    scan.run(bytes, limits).map_err(|error| Flaw { path: scan.path(), error })
}

impl<'a> Scan<'a> {
    fn run(&mut self, bytes: &'a [u8], limits: &Limits) -> Result<usize, Error> {
        let mut rest = bytes;
        let mut depth = 0;
        loop {
            let token = take_token(&mut rest).ok_or_else(|| {
                Error::invalid("the MessagePack is cut short or uses an extension type")
            })?;
            let offset = bytes.len() - rest.len();
            check_scalar(token)?;
            if let Token::Array(_) | Token::Map(_) = token {
                depth = depth.max(self.levels.len() + 1);
                limits.check_depth(depth)?;
            }
            if token.children() > 0 {
                self.levels.push(Level {
                    is_map: matches!(token, Token::Map(_)),
                    children: token.children(),
                    done: 0,
                    child_start: offset,
                    first_key: self.keys.len(),
                });
                continue;
            }
            self.finish_value(&bytes[..offset])?;
            if self.levels.is_empty() {
                return match rest {
                    [] => Ok(depth),
                    _ => Err(Error::invalid("more bytes follow the MessagePack value")),
                };
            }
        }
    }

    /// Counts the value that ends `seen`, and closes every container that it completes.
    #[inline]
    fn finish_value(&mut self, seen: &'a [u8]) -> Result<(), Error> {
        while let Some(level) = self.levels.last_mut() {
            if level.is_map && level.done % 2 == 0 {
                self.keys.push(Key::of(&seen[level.child_start..]));
            }
            level.child_start = seen.len();
            level.done += 1;
            if level.done < level.children {
                break;
            }
            let first_key = level.first_key;
            self.levels.pop();
            if let Some(key) = repeated(&mut self.keys[first_key..]) {
                let key = Path::root().through(key, true);
                return Err(Error::invalid(format_args!(
                    "the key {:?} appears twice",
                    key.as_str()
                )));
            }
            self.keys.truncate(first_key);
        }
        Ok(())
    }

    fn path(&self) -> Path {
        self.levels.iter().fold(Path::root(), |path, level| {
            if !level.is_map {
                return path.index(level.done);
            }
            match self.keys.get(level.first_key + level.done / 2) {
                Some(key) if level.done % 2 == 1 => path.through(*key, true),
                _ => path,
            }
        })
    }
}

#[inline]
fn check_scalar(token: Token<'_>) -> Result<(), Error> {
    let float = match token {
        Token::F32(float) => float.into(),
        Token::F64(float) => float,
        Token::Str(text) if !text.is_ascii() && str::from_utf8(text).is_err() => {
            return Err(Error::invalid("a string is not valid UTF-8"));
        }
        _ => return Ok(()),
    };
    if float.is_finite() {
        return Ok(());
    }
    Err(Error::invalid(format_args!("{float} cannot be stored: numbers must be finite")))
}

fn repeated<'a>(keys: &mut [Key<'a>]) -> Option<Key<'a>> {
    // Most maps are small structs, where comparing all pairs beats sorting.
    if keys.len() <= 16 {
        return keys
            .iter()
            .enumerate()
            .find(|(i, key)| keys[..*i].contains(key))
            .map(|(_, key)| *key);
    }
    keys.sort_unstable();
    keys.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
}
