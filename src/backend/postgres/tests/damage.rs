//! Rows that were changed or removed behind the vault's back.

use std::sync::Arc;

use pollster::block_on;

use super::Schema;
use crate::backend::conformance::driver::{Driver, set, value};
use crate::backend::embedded::{Embedded, Settings, conclude_copy};
use crate::backend::{IfMissing, copy};
use crate::error::ErrorKind;
use crate::host::{Clock, Host};
use crate::record::At;

/// Versions 1 to 5 of "a" are one chain, and "b" is left alone.
fn damaged_by(sql: &str) -> (Schema, Driver) {
    let schema = Schema::new();
    let writer = schema.server();
    (1..=5).for_each(|n| drop(writer.commit([set("a", n), set("b", n)])));
    schema.run(&format!("{sql} address = 'Store\\000\\000a'"));
    let reader = schema.server();
    (schema, reader)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_damaged_or_missing_version_takes_only_what_rests_on_it() {
    for sql in [
        "update versions set body = set_bit(body, 9, 1 - get_bit(body, 9)) where number = 3 and",
        "update versions set info = set_bit(info, 30, 1 - get_bit(info, 30)) where number = 3 and",
        "delete from versions where number = 3 and",
        "delete from versions where number >= 3 and",
    ] {
        let (schema, vault) = damaged_by(sql);
        assert_eq!(vault.get("a", At::Version(2)), Some(value(2)), "{sql}");
        assert_eq!(vault.get("b", At::Latest), Some(value(5)), "{sql}");
        for at in [At::Version(3), At::Version(4), At::Latest] {
            assert_eq!(
                vault.try_get("a", at).map_err(|error| error.kind()),
                Err(ErrorKind::Corrupt),
                "{sql} {at:?}"
            );
        }
        let losses = block_on(vault.backend.verify()).unwrap().losses;
        let losses: Vec<_> =
            losses.iter().map(|loss| (loss.key(), loss.versions(), loss.is_current())).collect();
        assert_eq!(losses, [("a", Some(3..=5), true)], "{sql}");

        let (folder, host) =
            (tempfile::tempdir().unwrap(), Host::new(Clock::Manual(schema.clock.clone())));
        let refused = copy(&*vault.backend, &folder.path().into(), &host, &|| ()).unwrap_err();
        assert_eq!(
            (refused.kind(), folder.path().read_dir().unwrap().count()),
            (ErrorKind::Corrupt, 0)
        );

        conclude_copy(folder.path(), block_on(vault.backend.salvage(folder.path())).map(drop))
            .unwrap();
        let salvaged =
            Embedded::open(folder.path(), IfMissing::Fail, Settings::default(), host).unwrap();
        let salvaged = Driver::new(Arc::new(salvaged), schema.clock.clone());
        assert_eq!(salvaged.get("a", At::Version(6)), Some(value(2)), "{sql}");

        vault.commit([set("a", 6)]);
        assert_eq!(schema.server().get("a", At::Latest), Some(value(6)), "{sql}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_damaged_head_is_not_taken_for_a_missing_key() {
    let (_schema, vault) =
        damaged_by("update heads set head = set_bit(head, 9, 1 - get_bit(head, 9)) where");
    assert_eq!(vault.try_get("a", At::Latest).unwrap_err().kind(), ErrorKind::Corrupt);
    assert_eq!(vault.try_commit([set("a", 6)]).unwrap_err().kind(), ErrorKind::Corrupt);
    assert_eq!(vault.get("b", At::Latest), Some(value(5)));
    let findings = block_on(vault.backend.verify()).unwrap();
    assert_eq!((findings.damage.len(), findings.versions), (1, 10));
}
