//! A temporary folder, and PostgreSQL's programs run in it by its owner.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::process::geteuid;
use tempfile::TempDir;

const NOBODY: u32 = 65534;

pub struct Folder {
    directory: TempDir,
    /// Who stands in for root, as whom PostgreSQL does not run.
    owner: Option<u32>,
}

impl Folder {
    pub fn new() -> Self {
        let owner = geteuid().is_root().then_some(NOBODY);
        let folder = Self { directory: TempDir::with_prefix("cluster-").unwrap(), owner };
        folder.hand_over(folder.path(), 0o700);
        folder
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Makes a file that only the owner can read, as PostgreSQL demands of a key.
    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path().join(name);
        fs::write(&path, text).unwrap();
        self.hand_over(&path, 0o600);
        path
    }

    pub fn command(&self, program: &str) -> Command {
        let programs = std::env::var_os("PG_BIN")
            .expect("set PG_BIN to PostgreSQL's programs, or run this under .ci/with-postgres");

        let mut command = Command::new(Path::new(&programs).join(program));
        // No PGHOST or the like may lead it to another cluster.
        command.env_clear().env("LC_ALL", "C").current_dir(self.path()).stdin(Stdio::null());
        if let Some(owner) = self.owner {
            command.uid(owner).gid(owner);
        }
        command
    }

    fn hand_over(&self, path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
        chown(path, self.owner, self.owner).unwrap();
    }
}

/// What `command` printed, or what it complained of.
pub fn output(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}
