use std::fs;

use playervault::{Role, Vault};
use tempfile::tempdir;

use crate::support::*;

#[test]
fn a_missing_directory_is_created_only_on_request() {
    let parent = tempdir().unwrap();
    let missing = parent.path().join("saves/world");
    assert_error(open_existing_directory(&missing).unwrap_err(), ErrorKind::NotFound, "world");
    let empty = open_existing_directory(parent.path()).unwrap_err();
    assert_error(empty, ErrorKind::NotFound, "no vault");
    assert_eq!(fs::read_dir(&parent).unwrap().count(), 0);

    open_directory(&missing).unwrap().store("S").unwrap().set("k", &1).done();
    let reopened = open_existing_directory(&missing).unwrap();
    assert_eq!(reopened.store("S").unwrap().get("k").done(), Some(1));
}

#[test]
fn a_foreign_directory_or_a_file_is_refused_and_left_alone() {
    let directory = tempdir().unwrap();
    let file = directory.path().join("notes.txt");
    fs::write(&file, "mine").unwrap();
    let foreign = open_directory(directory.path()).unwrap_err();
    assert_error(foreign, ErrorKind::Incompatible, "notes.txt");
    assert_error(open_directory(&file).unwrap_err(), ErrorKind::Incompatible, "not a directory");
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(&file).unwrap(), "mine");
}

#[test]
fn a_directory_without_a_socket_has_one_user_until_it_shuts_down() {
    let directory = tempdir().unwrap();
    let owner = Vault::builder().role(Role::Sole).open(&directory).unwrap();
    assert_error(open_directory(directory.path()).unwrap_err(), ErrorKind::InUse, "in use");
    owner.store("S").unwrap().set("k", &1).done();

    owner.shutdown(PATIENCE).done();
    let next = open_directory(directory.path()).unwrap();
    assert_eq!(next.store("S").unwrap().get("k").done(), Some(1));
}
