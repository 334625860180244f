//! Applies a chain of splices, copying the bytes once however long the chain is.

use super::take_number;

/// A run of the result, and where it ends there.
#[derive(Clone, Copy)]
struct Piece<'a> {
    end: usize,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Literal(&'a [u8]),
    /// An offset into the older bytes.
    Copy(usize),
}

/// Applies `chain`, oldest first, to `base`. `None` if it does not fit, or gives other than
/// `len` bytes.
pub(crate) fn rebuild(base: &[u8], chain: &[&[u8]], len: usize) -> Option<Vec<u8>> {
    let whole = [Piece { end: base.len(), source: Source::Literal(base) }];
    let pieces =
        if chain.is_empty() { whole.to_vec() } else { compose(&whole, &compose_all(chain)?)? };
    if pieces.last().map_or(0, |piece| piece.end) != len {
        return None;
    }
    let mut out = Vec::with_capacity(len);
    for piece in pieces {
        let Source::Literal(bytes) = piece.source else { return None };
        out.extend_from_slice(bytes);
    }
    Some(out)
}

/// By halves, so that the work is n log n in the chain's length and not its square.
fn compose_all<'a>(chain: &[&'a [u8]]) -> Option<Vec<Piece<'a>>> {
    if let [only] = chain {
        return parse(only);
    }
    let (older, newer) = chain.split_at(chain.len() / 2);
    compose(&compose_all(older)?, &compose_all(newer)?)
}

fn parse(mut encoded: &[u8]) -> Option<Vec<Piece<'_>>> {
    let mut pieces = Vec::with_capacity(16);
    let mut end = 0usize;
    while !encoded.is_empty() {
        let instruction = take_number(&mut encoded)?;
        let len = instruction >> 1;
        let source = match instruction & 1 {
            1 => Source::Copy(
                take_number(&mut encoded).filter(|from| from.checked_add(len).is_some())?,
            ),
            _ => Source::Literal(encoded.split_off(..len)?),
        };
        end = end.checked_add(len)?;
        pieces.push(Piece { end, source });
    }
    Some(pieces)
}

/// Replaces each copy in `newer` by the pieces of `older` that it covers.
fn compose<'a>(older: &[Piece<'a>], newer: &[Piece<'a>]) -> Option<Vec<Piece<'a>>> {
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
            let old = older.get(index)?;
            let offset = from - index.checked_sub(1).map_or(0, |before| older[before].end);
            let len = (old.end - from).min(piece.end - done);
            let source = match old.source {
                Source::Literal(bytes) => Source::Literal(bytes.get(offset..offset + len)?),
                Source::Copy(start) => Source::Copy(start + offset),
            };
            (done, from, index) = (done + len, from + len, index + 1);
            out.push(Piece { end: done, source });
        }
    }
    Some(out)
}
