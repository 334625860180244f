//! Two vaults on one simulated storage, driven by the input.

use std::time::Duration;

use playervault::testing::{Crash, Fault, FaultyBackend, Requests, Simulation};
use playervault::{Paging, Retry, Vault, VersionQuery};

use crate::input::{Call, DiskTrouble, Input, Key, Side, Step, Stop, Trouble};
use crate::judge::{MOST_REQUESTS, Versions};
use crate::request::Request;
use crate::send::{Reply, send, store_of};

const SIDES: [Side; 2] = [Side::Left, Side::Right];
const DELAY: Duration = Duration::from_millis(300);
const ATTEMPTS: u32 = 3;

struct Server {
    number: usize,
    vault: Vault,
    connection: FaultyBackend,
    has_faults: bool,
}

pub struct World {
    simulation: Simulation,
    retries: [bool; 2],
    servers: Vec<Server>,
    vaults_opened: usize,
    disk_has_faults: bool,
    requests: Vec<Request>,
    replies: Vec<(usize, Reply)>,
}

impl World {
    pub fn new(input: &Input) -> Self {
        let mut world = Self {
            simulation: Simulation::new(input.seed.into()),
            retries: input.retries,
            servers: Vec::new(),
            vaults_opened: 0,
            disk_has_faults: false,
            requests: Vec::new(),
            replies: Vec::new(),
        };
        world.servers = SIDES.map(|side| world.open(side)).into();
        world
    }

    pub fn take(&mut self, step: &Step) {
        match *step {
            Step::Send(side, call) => self.send(side, call, true),
            Step::SendAndDrop(side, call) => self.send(side, call, false),
            Step::Race(call) => SIDES.into_iter().for_each(|side| self.send(side, call, true)),
            Step::Cross(one, other, edit) => {
                self.send(Side::Left, Call::edit_after_reading(one, other, edit), true);
                self.send(Side::Right, Call::edit_after_reading(other, one, edit), true);
            }
            Step::SkipToLast(side, key) => self.skip_to_last(side, key),
            Step::Work { steps } => (0..steps % 32).for_each(|_| _ = self.simulation.step()),
            Step::Wait { centiseconds } => {
                self.simulation.pass(Duration::from_millis(10) * centiseconds.into());
            }
            Step::Break { side, fault, on_reads, times } => {
                self.break_connection(side, fault, on_reads, times);
            }
            Step::BreakDisk(trouble) => self.break_disk(trouble),
            Step::Heal => self.heal(),
            Step::Compact(side) => drop(self.servers[side as usize].vault.compact()),
            Step::Kill(side) => {
                self.note_trouble(side);
                self.simulation.kill(&self.servers[side as usize].vault);
                self.servers[side as usize] = self.open(side);
            }
            Step::Reopen(stop) => self.reopen(stop),
        }
        self.collect_answers();
        if self.simulation.disk().is_stopped() {
            self.reopen(Stop::PowerCut);
        }
    }

    /// Returns the requests, and each key's history after one more power cut.
    pub fn finish(mut self) -> (Vec<Request>, [Versions; 3]) {
        self.heal();
        self.reopen(Stop::PowerCut);
        let findings = self.simulation.run(self.servers[0].vault.verify()).unwrap().unwrap();
        assert!(findings.is_sound(), "{findings:?}");
        let history = Key::ALL.map(|key| self.versions(key));
        (self.requests, history)
    }

    fn open(&mut self, side: Side) -> Server {
        let connection = self.simulation.connect().unwrap();
        let attempts = if self.retries[side as usize] { ATTEMPTS } else { 1 };
        let retry =
            Retry::default().with_attempts(attempts).with_first_delay(DELAY).with_max_delay(DELAY);
        let vault = self.simulation.open(Vault::builder().retry(retry), &connection).unwrap();
        self.vaults_opened += 1;
        Server { number: self.vaults_opened, vault, connection, has_faults: false }
    }

    fn send(&mut self, side: Side, call: Call, keeps_reply: bool) {
        let (server, number) = (&self.servers[side as usize], self.requests.len());
        if number == MOST_REQUESTS {
            return;
        }
        self.requests.push(Request {
            call,
            vault: server.number,
            answer: None,
            over_at: None,
            met_trouble: server.has_faults || self.disk_has_faults,
            may_be_skipped: false,
        });
        let reply = send(&server.vault, number, call);
        self.replies.extend(keeps_reply.then_some((number, reply)));
    }

    fn collect_answers(&mut self) {
        let sent = self.requests.len();
        self.replies.retain_mut(|(number, reply)| {
            let Some(answer) = reply() else { return true };
            let request = &mut self.requests[*number];
            (request.answer, request.over_at) = (Some(answer), Some(sent));
            false
        });
    }

    fn unfinished(&mut self, side: Side) -> impl DoubleEndedIterator<Item = &mut Request> {
        let vault = self.servers[side as usize].number;
        self.requests.iter_mut().filter(move |sent| sent.vault == vault && sent.over_at.is_none())
    }

    fn note_trouble(&mut self, side: Side) {
        self.unfinished(side).for_each(|request| request.met_trouble = true);
    }

    fn skip_to_last(&mut self, side: Side, key: Key) {
        let (store, name) = store_of(&self.servers[side as usize].vault, key);
        if store.skip_to_last(name) > 0 {
            let queued =
                self.unfinished(side).filter(|sent| sent.call.keys().any(|own| own == key));
            queued.rev().skip(1).for_each(|request| request.may_be_skipped = true);
        }
    }

    fn break_connection(&mut self, side: Side, trouble: Trouble, on_reads: bool, times: u8) {
        let requests = if on_reads { Requests::Reads } else { Requests::Writes };
        let fault = match trouble {
            Trouble::Fail => Fault::fail_before(requests),
            Trouble::LoseReply => Fault::fail_after(requests),
            Trouble::Delay => Fault::delay(requests, DELAY),
            Trouble::Hold => Fault::hold(requests),
        };
        let server = &mut self.servers[side as usize];
        server.connection.inject(fault.times(usize::from(times % 4) + 1));
        // A request that is only late must still succeed.
        if matches!(trouble, Trouble::Fail | Trouble::LoseReply) {
            server.has_faults = true;
            self.note_trouble(side);
        }
    }

    fn break_disk(&mut self, trouble: DiskTrouble) {
        let disk = self.simulation.disk();
        match trouble {
            DiskTrouble::Fail { one_in } => disk.fail_one_in(Some(one_in.into())),
            DiskTrouble::Fill { room } => {
                disk.set_capacity(Some(disk.used_bytes() + 16 * u64::from(room)));
            }
            DiskTrouble::Stop { after_steps } => disk.stop_after(after_steps.into()),
        }
        self.disk_has_faults = true;
        SIDES.into_iter().for_each(|side| self.note_trouble(side));
    }

    fn heal(&mut self) {
        for server in &mut self.servers {
            server.connection.heal();
            server.has_faults = false;
        }
        // Enough for every request to spend its retries on a bad disk, one after another.
        for _ in 0..=self.requests.len() * 4 * ATTEMPTS as usize {
            self.simulation.settle();
            self.simulation.clock().advance(DELAY);
        }
        self.collect_answers();
        assert!(self.replies.is_empty(), "a request never ended: {:#?}", self.requests);
        let sent = self.requests.len();
        self.requests.iter_mut().for_each(|request| _ = request.over_at.get_or_insert(sent));
    }

    fn reopen(&mut self, stop: Stop) {
        SIDES.into_iter().for_each(|side| self.note_trouble(side));
        match stop {
            Stop::Close => self.simulation.close(),
            Stop::Kill => self.simulation.crash(Crash::Kill),
            Stop::PowerCut => self.simulation.crash(Crash::PowerCut),
        }
        self.simulation.disk().fail_one_in(None);
        self.simulation.disk().set_capacity(None);
        self.disk_has_faults = false;
        self.servers = SIDES.map(|side| self.open(side)).into();
    }

    fn versions(&mut self, key: Key) -> Versions {
        let (store, name) = store_of(&self.servers[0].vault, key);
        let listing = store.list_versions(name, VersionQuery::default(), Paging::first(10_000));
        let mut versions = Versions::default();
        for (number, info) in (1..).zip(self.simulation.run(listing).unwrap().unwrap().items) {
            assert_eq!(info.version(), number, "a version of {key:?} is missing");
            let value = self.simulation.run(store.get_version(name, number)).unwrap().unwrap();
            versions.values.push(value);
            versions.writers.push(info.admin().unwrap().actor.parse().unwrap());
        }
        versions
    }
}
