use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::support::*;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Owned {
    Skin(u8),
    Emote(u8),
    Item {
        kind: u8,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        gem: Option<u8>,
    },
}

// A set comes out in a new order each time, which must not mix its elements up.
#[apply(on_every_backend)]
fn updating_a_set_keeps_exactly_its_elements() {
    let server = Server::start();
    let (ada, mut model, mut rng) = (server.join(ADA), HashSet::new(), fastrand::Rng::with_seed(1));
    ada.set("owned", &model).unwrap();
    for _ in 0..300 {
        let n = rng.u8(..8);
        let item = Owned::Item { kind: n, gem: rng.bool().then_some(1) };
        let toggled = [Owned::Skin(n), Owned::Emote(n), item][rng.usize(..3)].clone();
        let toggle = |set: HashSet<Owned>| &set ^ &HashSet::from([toggled.clone()]);
        ada.update("owned", toggle).unwrap();
        model = toggle(model);
        assert_eq!(ada.get("owned").unwrap().as_ref(), Some(&model));
    }
}
