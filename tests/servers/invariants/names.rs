//! A claimed name has exactly one owner, whom the registry and the records agree on.

use crate::facts::Facts;
use crate::history::{History, Registry, latest};

/// `history` and `registry` must be of one moment.
pub fn check(facts: &Facts, history: &History, registry: &Registry) {
    for (name, granted_to) in &facts.names {
        let times = |player: &u64| {
            let own = latest(history, *player).names.iter().filter(|own| *own == name);
            vec![*player; own.count()]
        };
        let (bearers, owner) = (Vec::from_iter(history.keys().flat_map(times)), registry[name]);
        assert_eq!(bearers, owner.as_slice(), "name {name} has other bearers than its owner");
        assert!(granted_to.is_none() || *granted_to == owner, "lost claim: name {name}");
    }
}
