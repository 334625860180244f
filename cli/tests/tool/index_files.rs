//! The index is disposable: whatever happens to its files, the answers stay the same.

use std::iter::repeat_with;

use serde_json::json;

use crate::sandbox::{Sandbox, column};
use crate::vault_files::{Files, INDEX_FILES, read_all, remove_all, write_all};

/// Sets `ada`, and writes enough more to cause a checkpoint. Returns all the vault's files.
fn play(tool: &Sandbox, value: u64) -> Files {
    let mut rng = fastrand::Rng::with_seed(value);
    let noise: String = repeat_with(|| rng.alphanumeric()).take(1 << 20).collect();
    let store = tool.open().store("P").unwrap();
    store.set("ada", &value).wait().unwrap();
    for number in 0..18 {
        store.set(&format!("noise-{value}-{number}"), &noise).wait().unwrap();
    }
    store.pin("ada", 1).wait().unwrap();
    drop(store);
    read_all(&tool.path("saves"))
}

#[test]
fn deleted_truncated_or_older_index_files_change_no_answer() {
    let tool = Sandbox::new();
    let (older, current) = (play(&tool, 1), play(&tool, 2));
    let mut truncated = current.clone();
    truncated.values_mut().for_each(|bytes| bytes.truncate(bytes.len() / 2));
    let [index, seal, checkpoint] = INDEX_FILES;

    // The checkpoint is read only when the rest will not do.
    for names in [&[index][..], &[seal], &[seal, checkpoint], &INDEX_FILES] {
        for (harm, files) in
            [("deleted", &Files::new()), ("truncated", &truncated), ("older", &older)]
        {
            remove_all(&tool.path("saves"));
            write_all(&current);
            names.iter().for_each(|name| remove_all(&tool.path(name)));
            let mut harmed = files.clone();
            harmed.retain(|path, _| names.iter().any(|name| path.starts_with(tool.path(name))));
            write_all(&harmed);

            let verdict = "Read 38 versions of 37 keys. Nothing is damaged.\n";
            assert!(tool.ok("verify").ends_with(verdict), "{harm} {names:?}");
            let pins = column(&tool.json("history P ada"), "pinned");
            assert_eq!(pins, json!([false, true]), "{harm} {names:?}");
            assert_eq!(tool.ok("get P ada"), "2\n", "{harm} {names:?}");
        }
    }
    assert_ne!(older[&tool.path(checkpoint)], current[&tool.path(checkpoint)]);
}
