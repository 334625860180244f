use playervault::Limits;
use serde::{Deserialize, Serialize};

use crate::support::*;

#[apply(on_every_backend)]
fn a_bad_value_is_refused_when_set_and_the_rest_keeps_saving() {
    let limits = Limits::default().with_value_bytes(1000).with_depth(4);
    let server = Server::with(settings().limits(limits));
    let ada = server.join(ADA);
    ada.set("diary", "x".repeat(600)).unwrap();
    let refusals = [
        (ada.set("name", "x".repeat(2000)), "name"),
        (ada.set("motto", "x".repeat(600)), "motto"),
        (ada.push(ITEMS, "x".repeat(600)), "items"),
        (ada.set("a/b/c", [[1]]), "a/b/c"),
        (ada.set("pet", Some(None::<u8>)), "pet"),
        (ada.edit(|save: &mut Save| save.items = vec!["x".repeat(300); 2]), "items"),
    ];
    for (refused, path) in refusals {
        assert_error(refused.unwrap_err(), ErrorKind::InvalidInput, path);
    }
    // A string that is not UTF-8 cannot even become a value.
    assert!(Document::from_msgpack(vec![0xa1, 0xff]).is_err());

    ada.set(COINS, 5).unwrap();
    ada.save().done();
    let expected = json!({"coins": 5, "items": [], "diary": "x".repeat(600)});
    assert_eq!(server.players.store().get(ADA_KEY).done(), Some(expected));
}

#[apply(on_every_backend)]
fn a_nan_is_refused_with_its_path() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Body {
        velocity: [f32; 2],
    }
    let server = Server::start();
    let ada = server.join(ADA);
    ada.set("body", Body { velocity: [1.0, 2.0] }).unwrap();
    for bad in [f32::NAN, f32::INFINITY] {
        let velocity = [0.0, bad];
        let errors = [
            ada.set("body", Body { velocity }).unwrap_err(),
            ada.set("body/velocity/1", bad).unwrap_err(),
            ada.update("body", |_| Body { velocity }).unwrap_err(),
        ];
        for error in errors {
            assert_error(error, ErrorKind::InvalidInput, "body/velocity/1");
        }
    }
    ada.leave().done();
    assert_eq!(server.join(ADA).get("body"), Ok(Some(Body { velocity: [1.0, 2.0] })));
}
