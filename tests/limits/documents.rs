use playervault::{Document, Limits};

use crate::support::*;

#[test]
fn a_lying_length_prefix_reserves_nothing() {
    for marker in [0xc6, 0xc9, 0xdb, 0xdd, 0xdf] {
        let bytes = [marker, 255, 255, 255, 255, 1];
        assert_refused("cut short", LITTLE, || Document::from_msgpack(bytes.to_vec()));
    }
    let nested = [0xdd, 255, 255, 255, 255].repeat(100_000);
    assert_refused("nested deeper", 2 * LITTLE, || Document::from_msgpack(nested));
}

#[test]
fn too_many_bytes_are_refused_unread() {
    // Zeroed memory is not touched until it is read.
    let bytes = vec![0; Limits::MAX.value_bytes + 1];
    assert_refused("over the limit", LITTLE, || Document::from_msgpack(bytes));
}

#[test]
fn deep_json_is_refused_at_the_limit() {
    for level in ["[", r#"{"a":"#, r#"{"$map":[[1,"#] {
        let text = level.repeat(100_000);
        assert_refused("nested deeper", LITTLE, || Document::from_json(&text));
    }
}

#[test]
fn a_repeated_key_is_found_without_listing_the_map() {
    let pairs = 100_000;
    let map = [&[0xdf][..], &u32::to_be_bytes(pairs), &vec![0; 2 * pairs as usize]].concat();
    // A fingerprint of eight bytes for each key, in a list that grows by doubling.
    assert_refused("appears twice", 24 * pairs as usize, || Document::from_msgpack(map));
}

#[test]
fn a_long_path_is_not_quoted_whole() {
    let empty = Document::from_json("{}").unwrap();
    let (deep, malformed) = ("a/".repeat(100_000) + "a", "é".repeat(100_000) + "~");
    assert_refused("nested deeper", LITTLE, || empty.with(&deep, &empty));
    assert_refused("stray ~", LITTLE, || empty.get(&malformed));
}
