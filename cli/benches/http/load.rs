//! Clients that each wait for one answer before they ask again.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::records::{STORE, Write};
use crate::servers::Server;

const WARM_UP: Duration = Duration::from_millis(300);
const MEASURED: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy)]
pub enum Route {
    V1,
    /// Its answer has the value too.
    V2,
}

/// Counts acknowledged writes.
#[derive(Clone, Default)]
pub struct Tally(Arc<AtomicU64>);

impl Tally {
    pub fn add_one(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

/// Writes a second. One failure fails the run.
pub fn rate<Client: Future<Output = Result<()>> + Send + 'static>(
    runtime: &Runtime,
    clients: impl Iterator<Item = impl FnOnce(Tally) -> Client>,
) -> Result<f64> {
    runtime.block_on(async {
        let tally = Tally::default();
        let mut running = JoinSet::from_iter(clients.map(|client| client(tally.clone())));
        sleep(WARM_UP).await;
        let (started, before) = (Instant::now(), tally.0.load(Ordering::Relaxed));
        sleep(MEASURED).await;
        let (took, after) = (started.elapsed(), tally.0.load(Ordering::Relaxed));
        if let Some(ended) = running.try_join_next() {
            bail!("a client has stopped: {:?}", ended?);
        }
        running.shutdown().await;
        Ok((after - before) as f64 / took.as_secs_f64())
    })
}

/// The requests are made beforehand and sent from one thread, to leave the server what it can.
pub fn over_http(server: &Server, route: Route, writes: &[Vec<Write>]) -> Result<f64> {
    let clients = writes.iter().map(|writes| {
        let requests = Vec::from_iter(writes.iter().map(|write| request(server, route, write)));
        let address = server.address.clone();
        move |tally: Tally| async move {
            let mut stream = BufReader::new(TcpStream::connect(address).await?);
            stream.get_ref().set_nodelay(true)?;
            let (mut line, mut body) = (String::new(), Vec::new());
            for request in requests.iter().cycle() {
                stream.write_all(request.as_bytes()).await?;
                body.resize(read_head(&mut stream, &mut line).await?, 0);
                stream.read_exact(&mut body).await?;
                tally.add_one();
            }
            Ok(())
        }
    });
    rate(&Builder::new_current_thread().enable_all().build()?, clients)
}

fn request(server: &Server, route: Route, Write { key, json, .. }: &Write) -> String {
    let (start, body) = match route {
        Route::V1 => {
            let entry = "/datastores/v1/universes/1/standard-datastores/datastore/entries/entry";
            (format!("POST {entry}?datastoreName={STORE}&entryKey={key}"), json.clone())
        }
        Route::V2 => (
            format!(
                "PATCH /cloud/v2/universes/1/data-stores/{STORE}/entries/{key}?allowMissing=true"
            ),
            format!("{{\"value\":{json}}}"),
        ),
    };
    let Server { address, key, .. } = server;
    let headers = format!("host: {address}\r\nx-api-key: {key}\r\ncontent-length: {}", body.len());
    format!("{start} HTTP/1.1\r\n{headers}\r\n\r\n{body}")
}

/// Returns the length of the body.
async fn read_head(stream: &mut BufReader<TcpStream>, line: &mut String) -> Result<usize> {
    line.clear();
    while !line.ends_with("\r\n\r\n") {
        ensure!(stream.read_line(line).await? > 0, "the server hung up");
    }
    ensure!(line.starts_with("HTTP/1.1 200"), "the server answered {line}");
    let length = line.lines().find_map(|header| header.strip_prefix("content-length: "));
    Ok(length.context("the answer has no length")?.parse()?)
}
