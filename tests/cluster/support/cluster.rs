//! One PostgreSQL server, which is stopped and removed when it is dropped.

use std::fmt::Display;
use std::fs::{self, File};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::folder::{Folder, output};
use super::waiting::wait_for;
use super::{Port, wait_until};

/// Small, and with nothing outside its folder that a kill would leave behind.
const SETTINGS: &str = "
    listen_addresses = '127.0.0.1'
    shared_buffers = 16MB
    dynamic_shared_memory_type = mmap
    autovacuum = off";
/// The test's own statements go through the Unix socket, which only the folder's owner can reach.
const LOGINS: &str = "
    local all admin trust
    local replication admin trust
    local all all scram-sha-256
    hostssl all certified 127.0.0.1/32 cert
    host all all 127.0.0.1/32 scram-sha-256";

pub struct Cluster {
    pub folder: Folder,
    pub port: Port,
    /// That of the role `game`, which owns the database and is no superuser.
    pub password: String,
    postmaster: Option<Child>,
    was_killed: bool,
}

impl Cluster {
    /// `settings` are lines for `postgresql.conf`.
    pub fn start_with(settings: &str) -> Self {
        let mut cluster = Self::empty(format!("secret{:016x}", fastrand::u64(..)));
        let options = ["-D", "data", "-U", "admin", "-E", "UTF8", "--no-sync"];
        output(cluster.folder.command("initdb").args(options)).unwrap();
        cluster.folder.write("data/postgresql.conf", &format!("{SETTINGS}\n{settings}\n"));
        cluster.folder.write("data/pg_hba.conf", LOGINS);
        cluster.start();
        cluster.sql(&format!("create role game login password '{}'", cluster.password));
        cluster.sql("alter database postgres owner to game");
        cluster
    }

    pub fn start_standby(&self) -> Self {
        let mut standby = Self::empty(self.password.clone());
        let options = ["-D", "data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"];
        output(self.client("pg_basebackup").current_dir(standby.folder.path()).args(options))
            .unwrap();
        standby.start();
        standby
    }

    fn empty(password: String) -> Self {
        let (folder, port) = (Folder::new(), Port::reserve());
        Self { folder, port, password, postmaster: None, was_killed: false }
    }

    pub fn url(&self) -> String {
        self.url_of(&self.port)
    }

    /// A URL with this cluster's login, to which `&name=value` can be added.
    pub fn url_of(&self, hosts: impl Display) -> String {
        format!("postgres://game:{}@{hosts}/postgres?schema=playervault", self.password)
    }

    /// Runs a statement as the superuser, and returns a line for each row.
    #[track_caller]
    pub fn sql(&self, sql: &str) -> String {
        self.try_sql(sql).unwrap()
    }

    #[track_caller]
    pub fn await_true(&self, condition: &str) {
        wait_until(condition, || self.sql(&format!("select {condition}")) == "t");
    }

    /// How many versions of all keys can be seen, whether or not they are safe.
    pub fn visible_versions(&self) -> u64 {
        self.sql("select count(*) from playervault.versions").parse().unwrap()
    }

    /// It holds for the connections that are made from now on.
    pub fn set(&self, name: &str, value: &str) {
        self.sql(&format!("alter system set {name} = '{value}'"));
        self.sql("select pg_reload_conf()");
        self.await_true(&format!("current_setting('{name}') = '{value}'"));
    }

    fn try_sql(&self, sql: &str) -> Result<String, String> {
        output(self.client("psql").args(["-XAtq", "-d", "postgres", "-c", sql]))
    }

    fn client(&self, program: &str) -> Command {
        let mut command = self.folder.command(program);
        command.arg("-h").arg(self.folder.path());
        command.args(["-U", "admin", "-p", &self.port.number.to_string()]);
        // A standby refuses serializable transactions.
        let options =
            r"-c synchronous_commit=local -c default_transaction_isolation=read\ committed";
        command.env("PGOPTIONS", options);
        command
    }

    /// Returns once it takes connections.
    pub fn start(&mut self) {
        let mut attempts = 0..100;
        wait_until("PostgreSQL starts", || {
            // It gives up while a process that was killed still has the shared memory.
            if self.postmaster.as_mut().is_none_or(|child| child.try_wait().unwrap().is_some()) {
                self.postmaster = None;
                attempts.next().expect("PostgreSQL does not start");
                self.postmaster = Some(self.spawn().unwrap());
            }
            self.try_sql("select").is_ok()
        });
        self.was_killed = false;
    }

    fn spawn(&self) -> std::io::Result<Child> {
        let log = File::options().create(true).append(true).open(self.folder.path().join("log"))?;
        let mut command = self.folder.command("postgres");
        command.args(["-D", "data", "-p", &self.port.number.to_string()]);
        command.arg("-k").arg(self.folder.path()).stdout(log.try_clone()?).stderr(log).spawn()
    }

    /// A fast shutdown, as by `pg_ctl stop`.
    pub fn stop(&mut self) {
        let postmaster = self.postmaster.as_mut().unwrap();
        kill_process(pid(postmaster), Signal::INT).unwrap();
        wait_for("PostgreSQL stops", || postmaster.try_wait().unwrap());
        self.postmaster = None;
    }

    /// `kill -9` of all its processes. Each is a process group of its own.
    pub fn kill(&mut self) {
        let postmaster = self.postmaster.as_mut().unwrap();
        // Frozen, it starts no more, and reaps none whose id could then go to a stranger.
        kill_process(pid(postmaster), Signal::STOP).unwrap();
        waitpid(Some(pid(postmaster)), WaitOptions::UNTRACED).unwrap();
        let children = children(pid(postmaster));
        // All are frozen first, so that none outlives another and tidies up.
        for signal in [Signal::STOP, Signal::KILL] {
            children.iter().for_each(|child| _ = kill_process(*child, signal));
        }
        postmaster.kill().unwrap();
        postmaster.wait().unwrap();
        (self.postmaster, self.was_killed) = (None, true);
        assert!(!children.is_empty(), "the server's processes were not found");
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            let last = lines[lines.len().saturating_sub(15)..].join("\n");
            eprintln!("The log of {} ends:\n{last}", self.port);
        } else if self.was_killed {
            // Only a new start frees the System V segment that a kill leaves.
            self.start();
        }
        if let Some(mut postmaster) = self.postmaster.take() {
            // An immediate shutdown, which kills whatever has not left after 5 s.
            let _ = kill_process(pid(&postmaster), Signal::CONT);
            let _ = kill_process(pid(&postmaster), Signal::QUIT);
            let _ = postmaster.wait();
        }
    }
}

fn pid(child: &Child) -> Pid {
    Pid::from_child(child)
}

fn children(parent: Pid) -> Vec<Pid> {
    let listed = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children"))
        .or_else(|_| output(Command::new("pgrep").args(["-P", &parent.to_string()])));
    listed
        .unwrap()
        .split_whitespace()
        .map(|id| Pid::from_raw(id.parse().unwrap()).unwrap())
        .collect()
}
