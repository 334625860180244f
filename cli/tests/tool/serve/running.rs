//! A running `serve`, and requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::sandbox::Sandbox;

/// Real time after which something counts as hung.
pub const PATIENCE: Duration = Duration::from_secs(30);
pub const SECRET: &str = "of the webhook";
pub const V1: &str = "/datastores/v1/universes/1/standard-datastores";
pub const V2: &str = "/cloud/v2/universes/1";

/// Dropping it kills it.
pub struct Serve {
    child: Child,
    pub ready: String,
    pub address: String,
    log: BufReader<ChildStderr>,
}

/// Someone with a key, or with what they take for one.
pub struct Client {
    url: String,
    pub key: String,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Serve {
    pub fn start(tool: &Sandbox, options: &str) -> Self {
        let mut command = tool.command(&format!("serve --listen 127.0.0.1:0 {options}"));
        command.env("PLAYERVAULT_ERASURE_SECRET", SECRET).env("NO_PROXY", "*");
        command.env_remove("PLAYERVAULT_ALERT_WEBHOOK");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut ready = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut ready).unwrap();
        let address = ready.split_once("http://").unwrap().1.trim_end_matches(['"', '}', '\n']);
        let (address, log) = (address.into(), BufReader::new(child.stderr.take().unwrap()));
        Self { child, ready, address, log }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// With a new key, which is named after its role.
    pub fn client(&self, tool: &Sandbox, role: &str) -> Client {
        self.with_key(tool.ok(&format!("api-key create {role} --role {role}")).trim())
    }

    pub fn with_key(&self, key: &str) -> Client {
        Client { url: self.url(), key: key.into() }
    }

    /// Returns the next line that has `text`.
    pub fn wait_for_log(&mut self, text: &str) -> String {
        let mut lines = (&mut self.log).lines().map(Result::unwrap);
        lines.find(|line| line.contains(text)).unwrap_or_else(|| panic!("no {text:?}"))
    }

    pub fn signal(&self, signal: &str) {
        let id = self.child.id().to_string();
        let kill = Command::new("sh").args(["-c", "kill -s $0 $1", signal, &id]).status();
        assert!(kill.unwrap().success());
    }

    /// Sends the start of a request as it is.
    pub fn begin(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(bytes.as_ref()).unwrap();
        stream
    }

    pub fn kill(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }

    /// Returns the rest of the log.
    pub fn stop_by(mut self, signal: &str) -> String {
        self.signal(signal);
        let mut log = String::new();
        self.log.read_to_string(&mut log).unwrap();
        assert!(self.child.wait().unwrap().success(), "{log}");
        log
    }
}

impl Drop for Serve {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Client {
    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, "")
    }

    pub fn send(&self, method: &str, path: &str, body: impl ToString) -> Answer {
        self.send_with(method, path, &[], body)
    }

    pub fn send_with(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl ToString,
    ) -> Answer {
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.timeout_global(Some(PATIENCE)).build().new_agent();
        let key = Some(("x-api-key", &*self.key)).filter(|(_, key)| !key.is_empty());
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = (headers.iter().chain(&key))
            .fold(request, |request, (name, value)| request.header(*name, *value));
        let (head, mut body) =
            agent.run(request.body(body.to_string()).unwrap()).unwrap().into_parts();
        let text = body.read_to_string().unwrap();
        Answer { status: head.status.as_u16(), headers: head.headers, text }
    }
}

impl Answer {
    #[track_caller]
    pub fn ok(&self) -> Value {
        self.json(200)
    }

    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.header("content-type"), "application/json");
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn refused(&self, status: u16, cause: &str) {
        self.json(status);
        assert!(self.text.contains(cause), "it should say {cause:?}, but said {}", self.text);
    }

    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

/// For what another process does in its own time.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < PATIENCE, "never: {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Makes a test of `scene` for a directory, and one for PostgreSQL.
macro_rules! on_both_backends {
    ($($scene:ident),*) => {$(
        mod $scene {
            #[test]
            fn in_a_directory() {
                super::$scene(&crate::sandbox::Sandbox::new());
            }

            #[cfg(feature = "postgres")]
            #[test]
            #[ignore = "needs PostgreSQL"]
            fn in_postgres() {
                let mut tool = crate::sandbox::Sandbox::new();
                tool.use_vault(crate::postgres::fresh_url());
                super::$scene(&tool);
            }
        }
    )*};
}
pub(super) use on_both_backends;
