//! `Serialize` implementations that are huge, endless or untruthful.

use std::collections::BTreeMap;
use std::{fmt, iter};

use playervault::Document;
use serde::ser::{Serialize, SerializeSeq, Serializer};

use crate::support::*;

#[track_caller]
fn assert_set_refused(cause: &str, value: impl Serialize) {
    let (_directory, vault) = open_vault();
    let store = vault.store("Things").unwrap();
    // The buffer grows by doubling, and the scan for the fault's path fingerprints each key.
    assert_refused(cause, 6 * LIMIT, || store.set("k", &value).wait());
}

/// Announces one length, whatever it holds.
struct List<I>(Option<usize>, I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut list = out.serialize_seq(self.0)?;
        self.1.clone().try_for_each(|item| list.serialize_element(&item))?;
        list.end()
    }
}

#[test]
fn a_huge_value_is_dropped_at_the_limit() {
    assert_set_refused("over the limit", "x".repeat(HUGE));
    assert_set_refused("over the limit", vec![7u8; HUGE]);
}

#[test]
fn an_endless_value_ends_at_the_limit() {
    struct Map;
    impl Serialize for Map {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            out.collect_map((0u64..).map(|n| (n, n)))
        }
    }
    struct Text;
    impl Serialize for Text {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            out.collect_str(&fmt::from_fn(|f| (0..).try_for_each(|n: u64| write!(f, "{n}"))))
        }
    }
    assert_set_refused("over the limit", List(None, iter::repeat(0.5)));
    assert_set_refused("over the limit", List(Some(1), iter::repeat(0.5)));
    assert_set_refused("over the limit", Map);
    assert_set_refused("over the limit", Text);
}

#[test]
fn endless_wrappers_do_not_overflow_the_stack() {
    struct Chain(bool);
    impl Serialize for Chain {
        fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
            if self.0 {
                out.serialize_some(self)
            } else {
                out.serialize_newtype_struct("Chain", self)
            }
        }
    }
    assert_set_refused("nested more than", Chain(true));
    assert_set_refused("nested more than", Chain(false));
}

#[test]
fn a_wrong_length_is_refused() {
    assert_set_refused("announced", List(Some(u32::MAX as usize), 0..3));
    assert_set_refused("announced", List(Some(usize::MAX), 0..3));
    // These two errors cancel out, into valid MessagePack for [[0], 1].
    assert_set_refused("announced", List(Some(2), iter::once(&List(Some(1), 0..2))));
}

#[test]
fn an_unknown_length_changes_neither_the_bytes_nor_the_limit() {
    #[derive(serde::Serialize)]
    struct Flat<'a> {
        #[serde(flatten)]
        fields: &'a BTreeMap<String, u32>,
    }
    let bytes = |document: playervault::Result<Document>| document.unwrap().as_msgpack().to_vec();
    for len in [0, 1, 15, 16, 65_535, 65_536] {
        let unknown = Document::encode(&List(None, iter::repeat_n(&List(None, 0..len), 2)));
        assert!(bytes(unknown) == bytes(Document::encode(&vec![Vec::from_iter(0..len); 2])));
        let fields = &(0..len).map(|n| (n.to_string(), n)).collect();
        assert!(bytes(Document::encode(&Flat { fields })) == bytes(Document::encode(fields)));
    }

    let (_directory, vault) = open_vault();
    let store = vault.store("Things").unwrap();
    let empty = List(None, 0..0);
    let of_size = |size: usize| List(None, iter::repeat_n(&empty, size - 3));
    assert!(store.set("k", &of_size(LIMIT)).wait().is_ok());
    assert_set_refused("over the limit", of_size(LIMIT + 1));
}
