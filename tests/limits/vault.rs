//! Names, paths and what goes along with a value.

use playervault::{Document, Draft, Players, Receipt};

use crate::support::*;

#[test]
fn a_huge_name_is_not_copied() {
    let (_directory, vault) = open_vault();
    let (store, name) = (vault.store("Things").unwrap(), "x".repeat(HUGE));
    assert_refused("limit of 255", LITTLE, || vault.store(&name));
    assert_refused("limit of 255", LITTLE, || store.in_scope(&name));
    assert_refused("limit of 255", LITTLE, || store.set(&name, &1).wait());
    assert_refused("limit of 255", LITTLE, || store.get::<u8>(&name).wait());
}

#[test]
fn a_huge_draft_is_not_copied() {
    let (_directory, vault) = open_vault();
    let store = vault.store("Things").unwrap();
    let small = Document::from_json("{}").unwrap();
    let huge = small.with("text", &Document::encode(&"x".repeat(HUGE)).unwrap()).unwrap();
    for draft in [
        Draft::new(huge.clone()),
        Draft::new(small.clone()).metadata(huge),
        Draft::new(small).user_ids(0u64..),
    ] {
        assert_refused("over the limit", LITTLE, || store.write("k", draft).wait());
    }
}

#[test]
fn a_huge_path_or_receipt_is_not_copied() {
    let (_directory, vault) = open_vault();
    let players =
        Players::builder(&vault, "Players").product("coins", |_, _| Ok(())).build().unwrap();
    let ada = players.join(1);
    ada.loaded().wait().unwrap();
    for path in ["x".repeat(HUGE), "~0".repeat(HUGE / 2), "a/".repeat(HUGE / 2)] {
        assert_refused("path is too long", LITTLE, || ada.set(&path, 1));
        assert_refused("path is too long", LITTLE, || ada.get::<u8>(&path));
        assert_refused("path is too long", LITTLE, || ada.remove(&path));
        assert_refused("over the limit", LITTLE, || ada.set(&path, &path));
    }

    let text = "x".repeat(HUGE);
    for receipt in [
        Receipt::new("order", 1, "coins").with_payload(Document::encode(&text).unwrap()),
        Receipt::new("order", 1, &text),
        Receipt::new(&text, 1, "coins"),
    ] {
        let process = || players.process_receipt(receipt).wait().map_err(|refusal| refusal.reason);
        assert_refused("over the limit", LITTLE, process);
    }
}
