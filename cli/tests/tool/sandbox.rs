use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use assert_cmd::assert::Assert;
use playervault::Vault;
use serde_json::Value;
use tempfile::TempDir;

/// A working directory, in which the tool uses its default vault.
pub struct Sandbox {
    folder: TempDir,
    /// The value of `$PLAYERVAULT`.
    vault: Option<PathBuf>,
}

pub struct Printed {
    pub out: String,
    pub err: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), vault: None }
    }

    /// Takes a URL or an absolute path in place of the default.
    pub fn use_vault(&mut self, location: impl Into<PathBuf>) {
        self.vault = Some(location.into());
    }

    pub fn vault(&self) -> PathBuf {
        self.vault.clone().unwrap_or_else(|| self.path("saves"))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn open(&self) -> Vault {
        Vault::open(self.vault()).unwrap()
    }

    /// `line` is split at spaces, except within single quotes.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_playervault"));
        command.current_dir(&self.folder).env_remove("PLAYERVAULT").env_remove("PGPASSWORD");
        command.envs(self.vault.iter().map(|vault| ("PLAYERVAULT", vault)));
        // Central European time, spelled out so that no time zone database is needed.
        command.env("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
        for (index, part) in line.split('\'').enumerate() {
            match index % 2 {
                0 => command.args(part.split_whitespace()),
                _ => command.arg(part),
            };
        }
        command
    }

    #[track_caller]
    pub fn run(&self, status: i32, line: &str, input: impl Into<Vec<u8>>) -> Printed {
        let mut command = assert_cmd::Command::from(self.command(line));
        let done: Assert = command.write_stdin(input).assert().code(status);
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        Printed { out: text(&done.get_output().stdout), err: text(&done.get_output().stderr) }
    }

    /// Standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(0, line, "").out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Vec<Value> {
        let out = self.ok(&format!("--json {line}"));
        out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// A moment after all that has been written.
    pub fn now(&self) -> String {
        jiff::Timestamp::now().to_string()
    }

    /// Kills a command as soon as `has_begun` says so.
    pub fn kill(&self, line: &str, mut has_begun: impl FnMut() -> bool) {
        let mut child =
            self.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !has_begun() {
            assert!(child.try_wait().unwrap().is_none(), "`{line}` ended by itself");
        }
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success(), "`{line}` was not killed in time");
    }

    #[track_caller]
    pub fn set(&self, target: &str, json: &str) -> String {
        self.run(0, &format!("set {target} -"), json).out
    }

    #[track_caller]
    pub fn fails(&self, status: i32, line: &str, input: impl Into<Vec<u8>>, cause: &str) {
        let Printed { out, err } = self.run(status, line, input);
        assert!(err.contains(cause), "`{line}` should say {cause:?}, but said {err:?}");
        assert_eq!(out, "");
    }
}

/// The arguments of the command that a run has given as its undo, but for the vault.
#[track_caller]
pub fn undo(printed: &Printed) -> &str {
    let line = printed.err.lines().find(|line| line.starts_with("To undo")).expect("no undo");
    line.split_once(": playervault --vault=").unwrap().1.split_once(' ').unwrap().1
}

/// Lines for `import`, of the keys `User_1` and so on.
pub fn records(count: u64, value: &Value) -> String {
    (1..=count).map(|id| format!("{{\"key\":\"User_{id}\",\"value\":{value}}}\n")).collect()
}

/// One field of each object.
pub fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}
