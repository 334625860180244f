use std::fs;

use playervault::admin;

use super::damage::remove_index;
use crate::support::*;

#[test]
fn a_vault_whose_data_files_are_all_gone_is_not_opened_as_an_empty_one() {
    let server = Server::start();
    server.store.set("k", &1).done();
    let files = server.stop();
    remove_index(files.path());
    for path in fs::read_dir(files.path()).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|own| own.to_string_lossy().starts_with("pv")) {
            fs::remove_file(path).unwrap();
        }
    }
    assert!(!admin::verify(files.path()).unwrap().is_sound());
    assert!(open_existing_directory(files.path()).is_err(), "it made a new vault");
}
