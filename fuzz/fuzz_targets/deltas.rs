//! Deltas rebuild what they were made from, and any other bytes are harmless as a delta.

#![no_main]

use arbitrary::Arbitrary;
use libfuzzer_sys::fuzz_target;
use playervault::fuzzing::delta::{compare, rebuild};

/// Versions stay this small, so that the model can hold each of them.
const LARGEST: usize = 1 << 16;

#[derive(Arbitrary, Debug)]
enum Input<'a> {
    Versions { base: &'a [u8], budget: u16, versions: Vec<Vec<Edit<'a>>> },
    Instructions { base: &'a [u8], chain: Vec<Vec<Instruction<'a>>>, other_len: u16 },
    Junk { base: &'a [u8], chain: Vec<&'a [u8]>, len: usize },
}

#[derive(Arbitrary, Debug)]
enum Edit<'a> {
    Replace { at: u16, len: u8, with: &'a [u8] },
    Duplicate { from: u16, len: u16, to: u16 },
    Rotate(u16),
    Truncate(u16),
}

#[derive(Arbitrary, Debug)]
enum Instruction<'a> {
    Literal(&'a [u8]),
    Copy {
        from: u8,
        len: u8,
    },
    /// Copies all of the version before. A few of these in each link make a chain grow
    /// exponentially.
    CopyAll,
}

fuzz_target!(|input: Input| match input {
    Input::Versions { base, budget, versions } => round_trip(base, budget.into(), &versions),
    Input::Instructions { base, chain, other_len } => follow(base, &chain, other_len.into()),
    Input::Junk { base, chain, len } => refused_or_of_length(base, &chain, len),
});

fn round_trip(base: &[u8], budget: usize, versions: &[Vec<Edit>]) {
    let (mut old, mut chain) = (base.to_vec(), Vec::new());
    for edits in versions.iter().take(12) {
        let mut new = old.clone();
        edits.iter().for_each(|edit| edit.apply(&mut new));
        if let Some(delta) = compare(&old, &new, budget) {
            assert!(delta.encoded.len() <= budget);
            assert_eq!(rebuild(&old, &[&delta.encoded], delta.len).as_ref(), Some(&new));
        }
        let delta = compare(&old, &new, usize::MAX).expect("no budget to pass");
        chain.push(delta.encoded);
        assert_eq!(rebuild(base, &slices(&chain), delta.len).as_ref(), Some(&new));
        old = new;
    }
    assert_eq!(rebuild(base, &slices(&chain), old.len() + 1), None);
}

impl Edit<'_> {
    fn apply(&self, bytes: &mut Vec<u8>) {
        let size = bytes.len();
        let place = |at: u16| usize::from(at) % (size + 1);
        let span = |at: u16, len: usize| place(at)..size.min(place(at) + len);
        match *self {
            Edit::Replace { at, len, with } => {
                bytes.splice(span(at, len.into()), with.iter().copied());
            }
            Edit::Duplicate { from, len, to } => {
                let copy = bytes[span(from, len.into())].to_vec();
                bytes.splice(span(to, 0), copy);
            }
            Edit::Rotate(by) => bytes.rotate_left(place(by)),
            Edit::Truncate(at) => bytes.truncate(place(at)),
        }
        bytes.truncate(LARGEST / 4);
    }
}

/// Deltas that `compare` would not write, against carrying them out one by one.
fn follow(base: &[u8], links: &[Vec<Instruction>], other_len: usize) {
    // The model gives up on a copy out of range and on a large version.
    let (mut model, mut len, mut chain) = (Some(base.to_vec()), base.len(), Vec::new());
    for link in links {
        let (mut encoded, mut next_len) = (Vec::new(), 0usize);
        let mut next = model.as_ref().map(|_| Vec::new());
        for instruction in link {
            let mut copy = |from: usize, len: usize| {
                write_number(&mut encoded, len << 1 | 1);
                write_number(&mut encoded, from);
                (len, model.as_ref().and_then(|old| old.get(from..from + len)))
            };
            let (added, bytes) = match *instruction {
                Instruction::Copy { from, len } => copy(from.into(), len.into()),
                Instruction::CopyAll => copy(0, len),
                Instruction::Literal(bytes) => {
                    write_number(&mut encoded, bytes.len() << 1);
                    encoded.extend_from_slice(bytes);
                    (bytes.len(), Some(bytes))
                }
            };
            next_len = next_len.saturating_add(added);
            next = next.zip(bytes).filter(|_| next_len <= LARGEST).map(|(mut next, bytes)| {
                next.extend_from_slice(bytes);
                next
            });
        }
        (model, len) = (next, next_len);
        chain.push(encoded);
    }
    let chain = slices(&chain);
    match model {
        Some(model) => assert_eq!(rebuild(base, &chain, len), Some(model)),
        None => refused_or_of_length(base, &chain, len),
    }
    refused_or_of_length(base, &chain, other_len);
}

fn refused_or_of_length(base: &[u8], chain: &[&[u8]], len: usize) {
    // A value may really be this large, but building it would take most of the fuzzer's time.
    if (LARGEST..=playervault::Limits::MAX.value_bytes).contains(&len) {
        return;
    }
    // libFuzzer sees single allocations only through a sanitizer, so they are counted here.
    let memory = allocation_counter::measure(|| {
        assert!(rebuild(base, chain, len).is_none_or(|bytes| bytes.len() == len));
    });
    let input: usize = chain.iter().map(|link| link.len() + 4).sum();
    let allowed = base.len() + LARGEST + 512 * input;
    assert!(memory.bytes_max <= allowed as u64, "{} bytes for {input}", memory.bytes_max);
}

fn write_number(out: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn slices(chain: &[Vec<u8>]) -> Vec<&[u8]> {
    chain.iter().map(Vec::as_slice).collect()
}
