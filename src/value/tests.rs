use std::collections::{BTreeMap, HashMap};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde::{Deserialize, Serialize};

use super::{Document, Limits, Path};
use crate::error::ErrorKind;

fn seeded() -> Config {
    Config {
        cases: 512,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn json(text: &str) -> Document {
    Document::from_json(text).unwrap()
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
enum Any {
    Nil,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Single(f32),
    Double(f64),
    Text(String),
    Bytes(serde_bytes::ByteBuf),
    Array(Vec<Any>),
    ByText(BTreeMap<String, Any>),
    ByNumber(BTreeMap<i8, Any>),
    ByPair(BTreeMap<(bool, u8), Any>),
}

/// Few distinct keys and scalars, so that two values often overlap.
fn any_value() -> impl Strategy<Value = Any> {
    let text = || {
        prop::sample::select(vec![
            "", "a", "b", "0", "1", "-1", "01", "a/b", "~1", "é\0\"", "$map", "$bytes", "AA==",
        ])
        .prop_map(String::from)
    };
    let scalar = prop_oneof![
        Just(Any::Nil),
        any::<bool>().prop_map(Any::Bool),
        (0..3u64).prop_map(Any::Unsigned),
        any::<i64>().prop_map(Any::Signed),
        any::<u64>().prop_map(Any::Unsigned),
        any::<f32>().prop_map(Any::Single),
        any::<f64>().prop_map(Any::Double),
        text().prop_map(Any::Text),
        prop::collection::vec(any::<u8>(), 0..4).prop_map(|bytes| Any::Bytes(bytes.into())),
    ];
    scalar.prop_recursive(4, 80, 8, move |inner| {
        prop_oneof![
            3 => prop::collection::vec(inner.clone(), 0..20).prop_map(Any::Array),
            2 => prop::collection::btree_map(text(), inner.clone(), 0..3).prop_map(Any::ByText),
            2 => prop::collection::btree_map(text(), inner.clone(), 0..20).prop_map(Any::ByText),
            2 => prop::collection::btree_map(-1..20i8, inner.clone(), 0..20).prop_map(Any::ByNumber),
            1 => prop::collection::btree_map((any::<bool>(), 0..2u8), inner, 0..3).prop_map(Any::ByPair),
        ]
    })
}

fn any_document() -> impl Strategy<Value = Document> {
    any_value().prop_map(|value| Document::encode(&value).unwrap())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn json_round_trips(document in any_document()) {
        let back = json(&document.to_json());
        prop_assert_eq!(back.to_json(), document.to_json());
        prop_assert_eq!(back, document);
    }

    #[test]
    fn a_document_passes_through_serde_unchanged(document in any_document()) {
        let again = Document::encode(&document.decode::<Document>().unwrap()).unwrap();
        prop_assert_eq!(again.as_msgpack(), document.as_msgpack());
    }

    #[test]
    fn a_diff_patches_old_into_new(old in any_document(), new in any_document()) {
        let patch = old.diff(&new);
        prop_assert_eq!(patch.is_empty(), old == new);
        prop_assert_eq!(old.patched(&patch).unwrap(), new);
    }

    #[test]
    fn a_diff_of_similar_arrays_patches(old in prop::collection::vec(0..8u8, 0..12), new in prop::collection::vec(0..8u8, 0..12)) {
        let boxed = |numbers: Vec<u8>| Document::encode(&numbers.into_iter().map(|n| [n]).collect::<Vec<_>>()).unwrap();
        let (old, new) = (boxed(old), boxed(new));
        prop_assert_eq!(old.patched(&old.diff(&new)).unwrap(), new);
    }

    #[test]
    fn arbitrary_bytes_are_refused_or_usable(bytes in prop::collection::vec(any::<u8>(), 0..12)) {
        match Document::from_msgpack(bytes) {
            Ok(document) => prop_assert_eq!(json(&document.to_json()), document),
            Err(error) => prop_assert_eq!(error.kind(), ErrorKind::InvalidInput),
        }
    }

    #[test]
    fn any_text_is_one_key(key in "[~/0-9is-]{0,4}") {
        let path = Path::root().key(&key);
        let set = json("{}").with(&path, &json("1")).unwrap();
        prop_assert_eq!(set.decode::<HashMap<String, u8>>().unwrap(), HashMap::from([(key, 1)]));
        prop_assert_eq!(set.get(&path).unwrap(), Some(json("1")));
    }
}

#[cfg(feature = "server")]
proptest! {
    #![proptest_config(seeded())]

    /// Each step morphs the tree into another value, and is then kept, kept and saved, or undone.
    #[test]
    fn splices_and_rollbacks_track_the_tree(first in any_document(), steps in prop::collection::vec((any_document(), 0..3u8), 1..8)) {
        let mut tree = super::tree::Tree::new(&first, Limits::MAX);
        let mut saved = first.as_msgpack().to_vec();
        for (next, fate) in steps {
            let before = tree.document();
            tree.morph("", &before, &next).unwrap();
            prop_assert_eq!(&tree.document(), &next);
            if fate == 0 {
                tree.roll_back(0);
                prop_assert_eq!(tree.document().as_msgpack().to_vec(), before.as_msgpack());
            }
            let changes: Vec<_> = tree.commit().collect();
            prop_assert_eq!(before.patched(&changes.into()).unwrap(), tree.document());
            if fate == 2 {
                let splices = tree.take_splices();
                saved = crate::delta::rebuild(&saved, &[&splices.encoded], splices.len).unwrap();
                prop_assert_eq!(&saved, &tree.document().as_msgpack().to_vec());
            }
        }
    }
}

#[cfg(feature = "server")]
#[test]
fn a_small_change_to_a_large_value_is_a_small_splice() {
    let items: Vec<_> = (0..10_000).map(|id| HashMap::from([("count", id)])).collect();
    let mut tree = super::tree::Tree::new(
        &Document::encode(&HashMap::from([("items", items)])).unwrap(),
        Limits::MAX,
    );
    tree.set("items/5000/count", &json("1")).unwrap();
    tree.remove("items/17").unwrap();
    tree.push("items", &json("{}")).unwrap();
    assert!(tree.take_splices().encoded.len() < 48);
}

#[cfg(feature = "server")]
#[test]
fn splices_track_a_long_array() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut model: Vec<[u32; 1]> = (0..100).map(|n| [n]).collect();
    let mut saved = Document::encode(&model).unwrap().as_msgpack().to_vec();
    let mut tree = super::tree::Tree::new(&Document::encode(&model).unwrap(), Limits::MAX);
    for _ in 0..3000 {
        let (index, n) = (rng.usize(..model.len()), rng.u32(..) >> rng.u32(..32));
        match rng.u8(..5) {
            0 => {
                model.push([n]);
                tree.push("", &Document::encode(&[n]).unwrap()).unwrap();
            }
            1 if model.len() > 1 => {
                model.remove(index);
                tree.remove(&index.to_string()).unwrap();
            }
            2 => {
                let savepoint = tree.savepoint();
                tree.remove(&index.to_string()).unwrap();
                tree.roll_back(savepoint);
            }
            _ => {
                model[index] = [n];
                tree.set(&format!("{index}/0"), &Document::encode(&n).unwrap()).unwrap();
            }
        }
        if rng.bool() {
            let splices = tree.take_splices();
            saved = crate::delta::rebuild(&saved, &[&splices.encoded], splices.len).unwrap();
            assert_eq!(saved, Document::encode(&model).unwrap().as_msgpack());
        }
    }
}

#[test]
fn json_keeps_the_edges_exactly() {
    let text = r#"{"max":18446744073709551615,"min":-9223372036854775808,"one":1.0,"tiny":5e-324,"map":{},"list":[],"bytes":{"$bytes":"AP8="},"ints":{"$map":[[7,"a"]]},"plain":{"$map":3}}"#;
    assert_eq!(json(text).to_json(), text);
    assert_eq!(json(text).get("bytes").unwrap().unwrap().as_msgpack(), [0xc4, 2, 0, 255]);
    let lookalike =
        Document::encode(&HashMap::from([("$serde_json::private::Number", "1.5")])).unwrap();
    assert_eq!(json(&lookalike.to_json()), lookalike);
    assert_ne!(json("1"), json("1.0"));
    assert_ne!(json("0.0"), json("-0.0"));
}

#[test]
fn bad_json_is_refused_with_its_cause() {
    for (text, cause) in [
        ("{\"a\":\n[1,}", "line 2"),
        ("[\"99999999999999999999\",\n18446744073709551616]", "18446744073709551616 at line 2"),
        ("-9223372036854775809", "64 bits"),
        (r#"{"a":{"b":1,"b":2}}"#, r#"at "a": the key "b" appears twice"#),
        ("1e999", "out of range"),
        ("1 2", "trailing"),
        (&"[".repeat(100_000), "nested deeper"),
    ] {
        let error = Document::from_json(text).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains(cause),
            "{error:?}"
        );
    }
}

#[test]
fn what_would_not_come_back_is_refused_with_its_path() {
    fn refusal(value: impl Serialize) -> String {
        Document::encode_at("bag", &HashMap::from([("slots", [value])]), &Limits::default())
            .unwrap_err()
            .to_string()
    }
    assert!(refusal([1.0, f32::NAN]).starts_with(r#"at "bag/slots/0/1": NaN"#));
    assert!(refusal(f64::INFINITY).starts_with(r#"at "bag/slots/0": inf"#));
    assert!(refusal(Some(None::<u8>)).starts_with(r#"at "bag/slots/0": Some(None)"#));
    assert!(
        refusal("x".repeat(16 << 20))
            .starts_with(r#"at "bag/slots/0": the value is over the limit"#)
    );

    struct Endless;
    impl Serialize for Endless {
        fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            out.serialize_newtype_variant("Endless", 0, "Next", self)
        }
    }
    assert!(refusal(Endless).contains("nested deeper than the limit of 128"));
}

#[test]
fn types_with_a_text_form_are_text_and_survive_flatten() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Seen {
        address: std::net::IpAddr,
        any: Document,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Save {
        #[serde(flatten)]
        seen: Seen,
    }
    let any = json(r#"{"$map":[[1,{"$bytes":"AA=="}],[2,{"$map":[["$bytes","AA=="]]}]]}"#);
    let save = Save { seen: Seen { address: [127, 0, 0, 1].into(), any: any.clone() } };
    let stored = Document::encode(&save).unwrap();
    assert_eq!(stored.get("address").unwrap(), Some(json(r#""127.0.0.1""#)));
    assert_eq!(stored.get("any").unwrap(), Some(any));
    assert_eq!(stored.decode::<Save>().unwrap(), save);
}

#[test]
fn the_depth_limit_is_exact() {
    let nested = |levels| json(&("[".repeat(levels) + &"]".repeat(levels)));
    assert!(nested(128).check_limits(&Limits::default(), 0).is_ok());
    assert!(nested(129).check_limits(&Limits::default(), 0).is_err());
    assert!(nested(128).check_limits(&Limits::default(), 1).is_err());
}

#[test]
fn repeated_keys_and_bad_text_are_found_at_every_length_and_map_size() {
    for (len, others) in (0..40).flat_map(|len| [(len, 0), (len, 20)]) {
        let with_keys = |first: &str, last: &str| {
            let between: String = (0..others).map(|n| format!(r#""n{n}":0,"#)).collect();
            Document::from_json(&format!(r#"{{"{first}":0,{between}"{last}":0}}"#))
        };
        let stem = "é".repeat(len % 2) + &"k".repeat(len / 2);
        assert!(with_keys(&stem, &stem).is_err());
        assert!(with_keys(&format!("{stem}a{stem}"), &format!("{stem}b{stem}")).is_ok());

        let mut bytes = Document::encode(&("x".repeat(len + 1), vec![200u8; others]))
            .unwrap()
            .as_msgpack()
            .to_vec();
        let last = bytes.iter().rposition(|byte| *byte == b'x').unwrap();
        bytes[last] = 0xff;
        assert!(Document::from_msgpack(bytes).is_err());
    }
}

#[test]
fn a_lying_length_prefix_is_refused() {
    for marker in [0xc6, 0xdb, 0xdd, 0xdf] {
        assert!(Document::from_msgpack(vec![marker, 255, 255, 255, 255, 1]).is_err());
    }
}

#[test]
fn a_misfit_names_its_path() {
    #[derive(Debug, Deserialize)]
    struct Item {
        #[expect(dead_code, reason = "only decoding matters")]
        count: u8,
    }
    let error = json(r#"{"items":[{"count":1},{"count":"x"}]}"#)
        .decode::<HashMap<String, Vec<Item>>>()
        .unwrap_err();
    assert!(
        error.kind() == ErrorKind::WrongType
            && error.to_string().starts_with(r#"at "items/1/count""#),
        "{error}"
    );
}

#[test]
fn a_new_numeric_key_takes_the_type_of_its_siblings_or_must_say() {
    let one = json("1");
    assert_eq!(
        json(r#"{"$map":[[3,0]]}"#).with("7", &one).unwrap().to_json(),
        r#"{"$map":[[3,0],[7,1]]}"#
    );
    assert_eq!(json(r#"{"3":0}"#).with("7", &one).unwrap().to_json(), r#"{"3":0,"7":1}"#);
    assert!(json("{}").with("7", &one).unwrap_err().to_string().contains("~i7"));
    assert_eq!(
        json("{}").with(Path::root().number(7), &one).unwrap().to_json(),
        r#"{"$map":[[7,1]]}"#
    );
}

#[test]
fn a_malformed_path_is_an_error_whatever_is_stored() {
    for path in ["a//b", "a/", "a/~x"] {
        assert_eq!(json("{}").get(path).unwrap_err().kind(), ErrorKind::InvalidInput, "{path}");
    }
}

#[test]
fn moving_an_item_is_two_changes() {
    let mut items: Vec<_> = (0..1000).map(|id| [id]).collect();
    let old = Document::encode(&items).unwrap();
    items.rotate_right(1);
    assert_eq!(old.diff(&Document::encode(&items).unwrap()).changes().len(), 2);
}

#[cfg(feature = "server")]
#[test]
fn clearing_a_large_map_is_one_change() {
    let full = Document::encode(&(0..5000).map(|n| (n, n)).collect::<BTreeMap<_, _>>()).unwrap();
    let mut tree = super::tree::Tree::new(&full, Limits::MAX);
    tree.morph("", &full, &json("{}")).unwrap();
    assert_eq!(tree.commit().len(), 1);
    assert_eq!(tree.document(), json("{}"));
}

#[test]
fn dropping_an_item_is_one_change() {
    let patch =
        json(r#"[{"id":1},{"id":2},{"id":3,"n":1}]"#).diff(&json(r#"[{"id":2},{"id":3,"n":2}]"#));
    let changes: Vec<_> =
        patch.changes().iter().map(|change| (change.path.as_str(), change.new.is_some())).collect();
    assert_eq!(changes, [("0", false), ("1/n", true)]);
}

#[cfg(feature = "server")]
#[test]
fn an_edit_keeps_unknown_fields_with_their_items() {
    let merged = |stored, before, after| {
        super::merge::merge_edit(
            super::merge::Edited::Part,
            &json(stored),
            &json(before),
            &json(after),
        )
        .to_json()
    };
    assert_eq!(
        merged(
            r#"{"new":1,"items":[{"id":1,"n":1,"x":"a"},{"id":2,"n":1,"x":"b"},{"id":3,"n":1,"x":"c"}]}"#,
            r#"{"items":[{"id":1,"n":1},{"id":2,"n":1},{"id":3,"n":1}]}"#,
            r#"{"items":[{"id":4,"n":1},{"id":3,"n":9},{"id":2,"n":1}]}"#,
        ),
        r#"{"new":1,"items":[{"id":4,"n":1},{"id":3,"n":9,"x":"c"},{"id":2,"n":1,"x":"b"}]}"#,
    );
    // Another item in a slot does not inherit from the last.
    assert_eq!(merged(r#"{"id":1,"x":"a"}"#, r#"{"id":1}"#, r#"{"id":2}"#), r#"{"id":2}"#);
    // Without ids, and with a number that the struct reads as a float.
    assert_eq!(
        merged(
            r#"[{"n":1,"x":"a"},{"n":2,"x":"b"}]"#,
            r#"[{"n":1.0},{"n":2.0}]"#,
            r#"[{"n":2.0}]"#
        ),
        r#"[{"n":2,"x":"b"}]"#
    );
    // A set is encoded in another order than it is stored.
    assert_eq!(
        merged(
            r#"[{"k":1,"x":"a"},{"k":2}]"#,
            r#"[{"k":2},{"k":1}]"#,
            r#"[{"k":2},{"k":3},{"k":1}]"#
        ),
        r#"[{"k":2},{"k":3},{"k":1,"x":"a"}]"#
    );
    assert_eq!(merged("[1,2,3]", "[3,1,2]", "[3,2]"), "[3,2]");
}

#[test]
fn a_key_of_any_type_is_compared_by_meaning() {
    let by_single = Document::from_msgpack(&b"\x81\xca\x3f\x80\0\0\x07"[..]).unwrap();
    assert_eq!(json(&by_single.to_json()), by_single);
    // The key [1], in its shortest encoding and in a wider one.
    let error = Document::from_msgpack(&b"\x82\x91\x01\xc0\x91\xcc\x01\xc0"[..]).unwrap_err();
    assert!(error.to_string().contains("appears twice"), "{error}");
}

#[test]
fn a_map_like_a_number_of_serde_json_stays_a_map_in_any_encoding() {
    let wide =
        Document::from_msgpack(&b"\x81\xd9\x1c$serde_json::private::Number\xa11"[..]).unwrap();
    assert_eq!(json(&wide.to_json()), wide);
}
