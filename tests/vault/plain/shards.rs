use std::collections::HashMap;

use playervault::Shards;

use crate::support::*;

/// Stored data depends on these. They are what Python's `zlib.crc32` gives.
#[test]
fn an_id_s_shard_never_changes() {
    let ids = ["", "1", "1234", "123456789", "Åsa", "sword"];
    for (count, expected) in [
        (1, [0; 6]),
        (16, [0, 7, 3, 6, 4, 15]),
        (1000, [0, 583, 659, 262, 900, 967]),
        (u32::MAX, [0, 2212294583, 2615402659, 3421780262, 2632268900, 2598749967_u32]),
    ] {
        let shards = Shards::new("Votes", count).unwrap();
        assert_eq!(ids.map(|id| shards.key_for(id)), expected.map(|n| format!("Votes_{n}")));
    }
}

#[test]
fn consecutive_ids_spread_evenly_over_the_listed_keys() {
    for count in [2, 7, 16, 100] {
        let shards = Shards::new("Votes", count).unwrap();
        let mut loads: HashMap<_, _> = shards.keys().map(|key| (key, 0)).collect();
        for id in 0..count * 1000 {
            *loads.get_mut(&shards.key_for(&id.to_string())).unwrap() += 1;
        }
        assert!(loads.values().all(|load| (850..1150).contains(load)), "{loads:?}");
    }
}

#[test]
fn there_is_at_least_one_shard() {
    assert_error(Shards::new("Votes", 0).unwrap_err(), ErrorKind::InvalidInput, "Votes");
}
