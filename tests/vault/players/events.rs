use playervault::EventKind;

use crate::support::*;

#[apply(on_every_backend)]
fn a_stay_is_reported_in_order_with_each_path_and_value() {
    let server = Server::start();
    let ada = server.join(ADA);
    ada.set(COINS, 5).unwrap();
    ada.set(COINS, 5).unwrap();
    ada.edit(|save: &mut Save| save.items.push("sword".into())).unwrap();
    ada.remove("items/0").unwrap();
    ada.leave().done();

    let describe = |event: playervault::Event| {
        assert_eq!((&event.player, event.session), (ada.player(), ada.id()));
        match event.kind {
            EventKind::Changed(c) => format!("{}: {:?} to {:?}", c.path, c.old, c.new),
            other => format!("{other:?}"),
        }
    };
    let expected = [
        "Loaded",
        "coins: Some(0) to Some(5)",
        "items/0: None to Some(\"sword\")",
        "items/0: Some(\"sword\") to None",
        "Saved(1)",
        "Ended { error: None, unsaved: None }",
    ];
    assert_eq!(server.players.events().map(describe).collect::<Vec<_>>(), expected);
    assert!(server.events().is_empty());
}

#[apply(on_every_backend)]
fn untaken_events_are_bounded_but_the_end_is_never_dropped() {
    let server = Server::start();
    let ada = server.join(ADA);
    for letter in 'a'..='z' {
        ada.set("diary", letter.to_string().repeat(1 << 19)).unwrap();
    }
    ada.remove("diary").unwrap();
    ada.leave().done();
    let events = server.events();
    let [EventKind::Loaded, kept @ .., EventKind::Missed(missed), EventKind::Ended { .. }] =
        &events[..]
    else {
        panic!("{} events, and none was missed", events.len());
    };
    assert_eq!(kept.len() as u64 + missed, 27 + 1, "the changes and one save");
}
