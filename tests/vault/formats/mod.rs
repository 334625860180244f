//! Data that a released version has stored opens, whole, for good.
//!
//! `tests/fixtures/format-1` is what `write` left in each backend when format 1 was frozen. Never
//! change those files or loosen `check`. A later format gets a folder of its own from `.ci/freeze-format`.

mod check;
mod write;

use std::fs;
use std::path::{Path, PathBuf};

use playervault::Time;
use playervault::testing::ManualClock;
use tempfile::tempdir;

use crate::support::*;

/// 2030-01-01T00:00:00Z, when the first version was written.
const START: Time = Time::from_unix_micros(1_893_456_000_000_000);

/// A value of every kind.
const EVERY_KIND: &str = r#"{"big":18446744073709551615,"low":-9223372036854775808,"half":0.5,"none":null,"yes":true,"text":"é\n","bytes":{"$bytes":"AP8="},"by_id":{"$map":[[7,[]]]},"empty":{}}"#;

/// Version `number` of a record that is long enough for deltas and LZ4.
fn diary(number: u64) -> Value {
    json!({ "day": number, "text": "Rain again, and no dragons. ".repeat(20) })
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

fn check(place: impl Into<Place>) {
    let clock = ManualClock::new();
    clock.jump_to(START + 3 * HOUR);
    check::all(&Server::on(place, &clock));
}

#[test]
fn format_1_opens_from_a_directory_with_its_checkpoint_and_without() {
    for left_out in [None, Some("checkpoint")] {
        let directory = tempdir().unwrap();
        for file in fs::read_dir(fixture("directory")).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), directory.path().join(file.file_name())).unwrap();
        }
        left_out.iter().for_each(|name| fs::remove_file(directory.path().join(name)).unwrap());
        check(directory);
    }
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL"]
fn format_1_opens_from_postgres() {
    Backend::Postgres.run(|| {
        let server = std::env::var("PLAYERVAULT_TEST_POSTGRES").unwrap();
        let psql = Path::new(&std::env::var_os("PG_BIN").unwrap()).join("psql");
        let mut load = std::process::Command::new(psql);
        load.args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", &server, "--file"]);
        let loaded = load.arg(fixture("postgres.sql")).output().unwrap();
        assert!(loaded.status.success(), "{}", String::from_utf8_lossy(&loaded.stderr));
        check(Place::Schema(format!("{server}?schema=fixture")));
    });
}

/// So the checks hold for the next fixture too.
#[apply(on_every_backend)]
fn what_is_written_today_passes_the_same_checks() {
    let place = Place::fresh();
    write::all(place.clone());
    match std::env::var_os("PLAYERVAULT_FREEZE_INTO") {
        Some(folder) => keep(&place, folder.as_ref()),
        None => check(place),
    }
}

/// Hands the data to `.ci/freeze-format`.
fn keep(place: &Place, folder: &Path) {
    match place {
        Place::Directory(directory) => {
            fs::create_dir(folder.join("directory")).unwrap();
            for file in fs::read_dir(directory.path()).unwrap().map(Result::unwrap) {
                let name = file.file_name().into_string().unwrap();
                if name == "checkpoint" || name.contains(".pv") {
                    fs::copy(file.path(), folder.join("directory").join(name)).unwrap();
                }
            }
        }
        #[cfg(feature = "postgres")]
        Place::Schema(url) => fs::write(folder.join("url"), url).unwrap(),
    }
}
