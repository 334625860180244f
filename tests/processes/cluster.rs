//! The processes that share one vault, and what can befall them.

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::facts::{Facts, Server};
use crate::game::Id;
use crate::process::Process;
use crate::protocol::{Launch, Order, Report, Settings};
use crate::stored;

/// For what should take a moment. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(20);

pub struct Cluster {
    pub facts: Facts,
    processes: BTreeMap<Id, Process>,
    reporter: Sender<(Id, Report)>,
    reports: Receiver<(Id, Report)>,
    location: String,
    /// After `processes`, so that it is removed once they are gone.
    _directory: Option<TempDir>,
}

impl Cluster {
    pub fn in_directory() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let location = directory.path().to_str().unwrap().to_owned();
        Self { _directory: Some(directory), ..Self::at(location) }
    }

    pub fn at(location: String) -> Self {
        stored::create(&location);
        let (facts, processes) = Default::default();
        let (reporter, reports) = mpsc::channel();
        Self { facts, processes, reporter, reports, location, _directory: None }
    }

    /// Returns at once. The server follows its orders once it has opened the vault.
    pub fn start(&mut self, settings: Settings) -> Id {
        let server = self.facts.servers.len();
        self.facts.servers.push(Server::default());
        let launch = Launch { server, location: self.location.clone(), settings };
        self.processes.insert(server, Process::start(&launch, self.reporter.clone()));
        server
    }

    pub fn send(&self, server: Id, order: Order) {
        self.processes[&server].send(order);
    }

    pub fn kill(&mut self, server: Id) {
        self.end(server);
        self.facts.note_kill(server);
    }

    pub fn pause(&mut self, server: Id) {
        self.processes[&server].pause();
        self.listen();
        self.facts.servers[server].is_paused = true;
    }

    pub fn resume(&mut self, server: Id) {
        self.facts.servers[server].is_paused = false;
        self.processes[&server].resume();
    }

    pub fn shut_down(&mut self, server: Id) {
        if !std::mem::replace(&mut self.facts.servers[server].is_stopping, true) {
            self.send(server, Order::ShutDown);
        }
    }

    /// Takes in the reports so far, and notices who has exited.
    pub fn listen(&mut self) {
        self.take_reports();
        let exited = self.processes.iter().filter(|(_, process)| process.has_exited());
        for server in Vec::from_iter(exited.map(|(server, _)| *server)) {
            assert!(self.facts.servers[server].is_stopping, "server {server} has crashed");
            self.end(server);
        }
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, is_so: impl Fn(&Facts) -> bool) {
        let started = Instant::now();
        while !is_so(&self.facts) {
            assert!(started.elapsed() < PATIENCE, "waited until {what}: {}", self.facts.summary());
            if let Ok((server, report)) = self.reports.recv_timeout(LOOK_EVERY) {
                self.facts.note(server, report);
            }
            self.listen();
        }
    }

    /// Shuts every server down, and checks what they have stored.
    pub fn finish(mut self) -> Facts {
        let mut servers = Vec::from_iter(self.processes.keys().copied());
        servers.iter().for_each(|server| self.resume(*server));
        self.wait_until("all have opened the vault", |facts| {
            facts.servers.iter().all(|server| server.has_opened || server.is_gone)
        });
        // Those that may be the only owner there is go last.
        servers.sort_by_key(|server| self.facts.servers[*server].has_owned);
        for server in servers {
            self.shut_down(server);
            self.wait_until("a server has shut down", |facts| facts.servers[server].is_gone);
        }
        stored::audit(&self.location, &mut self.facts);
        self.facts
    }

    fn end(&mut self, server: Id) {
        let Some(process) = self.processes.remove(&server) else { return };
        let status = process.end();
        let was_killed = status.signal() == Some(Signal::KILL.as_raw());
        assert!(status.success() || was_killed, "server {server} has crashed: {status}");
        self.take_reports();
        self.facts.servers[server].is_gone = true;
    }

    fn take_reports(&mut self) {
        self.reports.try_iter().for_each(|(server, report)| self.facts.note(server, report));
    }
}
