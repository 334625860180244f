//! An operator's repairs while the example game server runs, with bots that earn, buy and trade.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Lines};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

use crate::sandbox::{Sandbox, undo};

const BOTS: usize = 20;

static EXAMPLE: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--example", "game_server", "--message-format=json"]);
    let built = cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
    let mut example =
        messages.flatten().filter(|message| message["target"]["name"] == "game_server");
    example.find_map(|message| message["executable"].as_str().map(PathBuf::from)).unwrap()
});

/// It is killed when this is dropped.
struct Example {
    process: Child,
    acks: Lines<BufReader<ChildStdout>>,
    granted: BTreeSet<String>,
}

impl Example {
    fn command(tool: &Sandbox, seconds: &str) -> Command {
        let mut command = Command::new(&*EXAMPLE);
        command
            .args(["--acks", "--seconds", seconds, "--players", &BOTS.to_string(), "--vault"])
            .arg(tool.vault());
        command
    }

    /// Returns once every bot has been saved.
    fn start(tool: &Sandbox) -> Self {
        let mut process = Self::command(tool, "120").stdout(Stdio::piped()).spawn().unwrap();
        let acks = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut example = Self { process, acks, granted: BTreeSet::new() };
        example.await_purchases(1);
        while saves(tool).len() < BOTS {
            example.await_purchases(1);
        }
        example
    }

    fn await_purchases(&mut self, more: usize) {
        let wanted = self.granted.len() + more;
        while self.granted.len() < wanted {
            let line = self.acks.next().expect("the server has stopped").unwrap();
            self.granted.insert(line.rsplit(' ').next().unwrap().into());
        }
    }
}

impl Drop for Example {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

fn saves(tool: &Sandbox) -> Vec<Value> {
    tool.json("export PlayerData").into_iter().map(|record| record["value"].clone()).collect()
}

/// The bots' coins change every tick, so on a busy machine a key can fail, and the batch is run again.
fn enrich(tool: &Sandbox) {
    let mut batch = tool.command("batch PlayerData --jq '.coins += 1000000' --yes");
    assert!((0..10).any(|_| batch.output().unwrap().status.success()));
}

/// The elements of an array in every save, none of which may be there twice.
#[track_caller]
fn unique(saves: &[Value], field: &str) -> BTreeSet<String> {
    let all: Vec<_> = saves.iter().flat_map(|save| save[field].as_array().unwrap()).collect();
    let ids: BTreeSet<String> =
        all.iter().map(|item| item.get("id").unwrap_or(item).as_str().unwrap().into()).collect();
    assert_eq!(ids.len(), all.len(), "{field} are duplicated");
    ids
}

// Scenarios 17, 19 and 20.
#[test]
fn edits_reach_playing_bots_once_and_no_later_save_undoes_them() {
    let tool = Sandbox::new();
    let mut example = Example::start(&tool);
    tool.run(0, "set PlayerData User_1 - --path title", r#""Knight""#);
    let knighted = tool.now();
    tool.run(0, "set PlayerData User_1 - --path title", r#""Thief""#);
    enrich(&tool);
    tool.ok("batch PlayerData --jq '.season = 2' --yes");
    tool.ok(&format!("restore PlayerData User_1 --at {knighted} --path title --alone"));

    // Every bot is still playing, and is saved again.
    let edited = tool.json("keys PlayerData");
    while tool.json("keys PlayerData").iter().zip(&edited).any(|(now, then)| now == then) {
        example.await_purchases(1);
    }
    let saves = saves(&tool);
    assert_eq!(saves[0]["title"], "Knight");
    assert!(saves.iter().all(|save| save["season"] == 2));
    assert!(
        saves.iter().all(|save| (900_000..1_100_000).contains(&save["coins"].as_u64().unwrap()))
    );
}

// Scenario 18.
#[test]
fn a_rollback_under_a_running_server_keeps_paid_goods_doubles_nothing_and_can_be_undone() {
    let tool = Sandbox::new();
    let mut example = Example::start(&tool);
    let before = tool.now();
    enrich(&tool);
    example.await_purchases(20);
    let is_rich = |save: &Value| save["coins"].as_u64().unwrap() > 900_000;

    assert_eq!(tool.json(&format!("rollback --at {before} --dry-run"))[0]["restored"], BOTS);
    assert!(saves(&tool).iter().all(is_rich));
    let done = tool.run(0, &format!("rollback --at {before} --yes"), "");
    let granted = example.granted.clone();
    drop(example);

    let play_and_check = || {
        assert!(Example::command(&tool, "1").output().unwrap().status.success());
        let saves = saves(&tool);
        unique(&saves, "items");
        assert!(unique(&saves, "purchases").is_superset(&granted));
        saves.iter().filter(|save| is_rich(save)).count()
    };
    assert_eq!(play_and_check(), 0);
    tool.ok(&format!("{} --yes", undo(&done)));
    assert_eq!(play_and_check(), BOTS);
}
