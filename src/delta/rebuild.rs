//! Applies a chain of splices, copying the bytes once however long the chain is.

use std::iter;

use super::{Source, take_instruction};
use crate::value::Limits;

/// A run of the result, and where it ends there.
#[derive(Clone, Copy)]
struct Piece<'a> {
    end: usize,
    source: Source<'a>,
}

/// Applies `chain`, oldest first, to `base`. `None` if it does not fit, or gives other than
/// `len` bytes. Memory follows the sizes of the chain and the result, whatever the chain says.
pub(crate) fn rebuild(base: &[u8], chain: &[&[u8]], len: usize) -> Option<Vec<u8>> {
    if chain.is_empty() {
        return (base.len() == len).then(|| base.to_vec());
    }
    Limits::MAX.check_size(len).ok()?;
    let whole = [Piece { end: base.len(), source: Source::Literal(base) }];
    match compose_all(chain) {
        Some(pieces) => trace(&[&whole, &pieces], len),
        None => {
            let links = chain.iter().map(|link| parse(link)).collect::<Option<Vec<_>>>()?;
            let levels = iter::once(&whole[..]).chain(links.iter().map(Vec::as_slice));
            trace(&levels.collect::<Vec<_>>(), len)
        }
    }
}

/// Writes out the last of `levels`, following each copy down through the levels before it.
fn trace(levels: &[&[Piece<'_>]], len: usize) -> Option<Vec<u8>> {
    let (newest, older) = levels.split_last()?;
    if newest.last().map_or(0, |piece| piece.end) != len {
        return None;
    }
    let mut out = Vec::with_capacity(len);
    // Ranges still to write, the next one last. It holds at most one for each level.
    let mut wanted = Vec::new();
    for piece in *newest {
        match piece.source {
            Source::Literal(bytes) => out.extend_from_slice(bytes),
            Source::Copy(from) => wanted.push((older.len(), from, piece.end - out.len())),
        }
        while let Some((above, from, len)) = wanted.pop() {
            if len == 0 {
                continue;
            }
            let level = above.checked_sub(1)?;
            let index = older[level].partition_point(|old| old.end <= from);
            let (source, taken) = cut(older[level], index, from, len)?;
            wanted.push((above, from + taken, len - taken));
            match source {
                Source::Literal(bytes) => out.extend_from_slice(bytes),
                Source::Copy(start) => wanted.push((level, start, taken)),
            }
        }
    }
    Some(out)
}

/// By halves, so that the work is n log n in the chain's length and not its square.
fn compose_all<'a>(chain: &[&'a [u8]]) -> Option<Vec<Piece<'a>>> {
    if let [only] = chain {
        return parse(only);
    }
    // Links that copy a range more than once multiply the pieces, exponentially over a chain.
    // Without such links there are fewer pieces than encoded bytes.
    let most_pieces = chain.iter().map(|link| link.len()).sum();
    let (older, newer) = chain.split_at(chain.len() / 2);
    compose(&compose_all(older)?, &compose_all(newer)?, most_pieces)
}

fn parse(mut encoded: &[u8]) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::with_capacity(16);
    let mut end = 0usize;
    while !encoded.is_empty() {
        let (len, source) = take_instruction(&mut encoded)?;
        end = end.checked_add(len)?;
        pieces.push(Piece { end, source });
    }
    Some(pieces)
}

/// Replaces each copy in `newer` by the pieces of `older` that it covers. `None` if it does not
/// fit, or passes `most_pieces`.
fn compose<'a>(
    older: &[Piece<'a>],
    newer: &[Piece<'a>],
    most_pieces: usize,
) -> Option<Vec<Piece<'a>>> {
    let mut out = Vec::with_capacity(older.len() + newer.len());
    let mut done = 0;
    for piece in newer {
        let Source::Copy(mut from) = piece.source else {
            out.push(*piece);
            done = piece.end;
            continue;
        };
        let mut index = older.partition_point(|old| old.end <= from);
        while done < piece.end {
            let (source, len) = cut(older, index, from, piece.end - done)?;
            (done, from, index) = (done + len, from + len, index + 1);
            out.push(Piece { end: done, source });
        }
        if out.len() > most_pieces {
            return None;
        }
    }
    Some(out)
}

/// Up to `most` bytes of the piece at `index`, starting at `from` in the whole, and their number.
#[inline]
fn cut<'a>(
    pieces: &[Piece<'a>],
    index: usize,
    from: usize,
    most: usize,
) -> Option<(Source<'a>, usize)> {
    let piece = pieces.get(index)?;
    let offset = from - index.checked_sub(1).map_or(0, |before| pieces[before].end);
    let len = (piece.end - from).min(most);
    let source = match piece.source {
        Source::Literal(bytes) => Source::Literal(bytes.get(offset..offset + len)?),
        Source::Copy(start) => Source::Copy(start + offset),
    };
    Some((source, len))
}
