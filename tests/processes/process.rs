//! One child process. It cannot outlive the test.
//!
//! | the test | the child |
//! |---|---|
//! | returns or panics | is killed as its `Process` is dropped |
//! | is killed | exits as its input ends |
//! | is killed while the child is paused | gets `SIGHUP` as an orphaned group, and on Linux `SIGKILL` |

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

use crate::game::Id;
use crate::protocol::{LAUNCH, Launch, Order, REPORT_MARK, Report};

pub struct Process {
    /// Reaped only as this is dropped, so a signal never reaches another process with its id.
    child: Child,
    orders: Sender<Order>,
    reader: Option<JoinHandle<()>>,
}

impl Process {
    pub fn start(launch: &Launch, reports: Sender<(Id, Report)>) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "child::main", "--ignored", "--nocapture", "--quiet"])
            .env(LAUNCH, serde_json::to_string(launch).unwrap())
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let (server, (orders, unsent)) = (launch.server, mpsc::channel());
        let mut process = Self { child, orders, reader: None };

        // On a thread, since a paused child's pipe can fill up.
        thread::spawn(move || {
            let line = |order| serde_json::to_string(&order).unwrap() + "\n";
            unsent.into_iter().try_for_each(|order| input.write_all(line(order).as_bytes()))
        });
        process.reader = Some(thread::spawn(move || {
            for line in BufReader::new(output).lines() {
                if let Some((_, report)) = line.unwrap().split_once(REPORT_MARK) {
                    let _ = reports.send((server, serde_json::from_str(report).unwrap()));
                }
            }
        }));
        process
    }

    pub fn send(&self, order: Order) {
        let _ = self.orders.send(order);
    }

    /// Returns once it has stopped.
    pub fn pause(&self) {
        kill_process(self.pid(), Signal::STOP).unwrap();
        let either = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(self.pid()), either).unwrap();
    }

    pub fn resume(&self) {
        kill_process(self.pid(), Signal::CONT).unwrap();
    }

    pub fn has_exited(&self) -> bool {
        let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(self.pid()), peek).unwrap().is_some()
    }

    /// Kills it unless it has exited. All its reports have been passed on when this returns.
    pub fn end(mut self) -> ExitStatus {
        self.child.kill().unwrap();
        let status = self.child.wait().unwrap();
        self.reader.take().unwrap().join().unwrap();
        status
    }

    fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
