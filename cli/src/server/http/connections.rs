//! Accepts connections, and bounds how many there are and how slow they may be.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use super::Refusal;

/// Well below the usual limit of 1,024 open files, which the vault needs too.
const MAX_CONNECTIONS: u32 = 256;
/// Connections beyond those that are being told so. Yet more wait in the system's backlog.
const MAX_TURNED_AWAY: u32 = 32;
const MAX_HEAD_BYTES: usize = 128 << 10;
const LINGER: Duration = Duration::from_secs(1);
const AFTER_A_FAILED_ACCEPT: Duration = Duration::from_millis(100);
const TIME_TO_FINISH: Duration = Duration::from_secs(5);

pub async fn serve<Answer: Future<Output = Response> + Send + 'static>(
    listener: TcpListener,
    answer: impl Fn(Request) -> Answer + Clone + Send + Sync + 'static,
    patience: Duration,
    stopping: CancellationToken,
) {
    let sockets = Arc::new(Semaphore::new((MAX_CONNECTIONS + MAX_TURNED_AWAY) as usize));
    let seats = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    let accept = async {
        while let Ok(socket) = sockets.clone().acquire_owned().await {
            let Ok((mut stream, _)) = listener.accept().await else {
                sleep(AFTER_A_FAILED_ACCEPT).await;
                continue;
            };
            let (seat, answer) = (seats.clone().try_acquire_owned(), answer.clone());
            let stopping = stopping.child_token();
            tokio::spawn(async move {
                let last_word = match seat {
                    Ok(_seat) => converse(&mut stream, answer, patience, stopping).await,
                    Err(_) => Some(Refusal::new(
                        StatusCode::SERVICE_UNAVAILABLE,
                        format_args!("there are {MAX_CONNECTIONS} connections already"),
                    )),
                };
                let _ = timeout(LINGER, hang_up(stream, last_word)).await;
                drop(socket);
            });
        }
    };
    stopping.run_until_cancelled(accept).await;
    drop(listener);
    let _ = timeout(TIME_TO_FINISH, seats.acquire_many(MAX_CONNECTIONS)).await;
}

/// Returns what is left to tell the client.
async fn converse<Answer: Future<Output = Response>>(
    stream: &mut TcpStream,
    answer: impl Fn(Request) -> Answer,
    patience: Duration,
    stopping: CancellationToken,
) -> Option<Refusal> {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(patience));
    let has_asked = AtomicBool::new(false);
    let service = service_fn(|request: Request<_>| {
        has_asked.store(true, Ordering::Relaxed);
        answer(request.map(Body::new)).never_error()
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(patience)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(Box::pin(stream)), service)
    );
    let Some(ended) = stopping.run_until_cancelled(connection.as_mut()).await else {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
        return None;
    };
    // A client that kept an idle connection would take this for the answer to its next request.
    let is_new = !has_asked.load(Ordering::Relaxed);
    ended.err().filter(|error| is_new && error.is_timeout()).map(|_| {
        let message = format_args!("no request's headers arrived within {patience:?}");
        Refusal::new(StatusCode::REQUEST_TIMEOUT, message)
    })
}

/// Closing with unread input resets the connection, and the client may then never see why.
async fn hang_up(mut stream: TcpStream, last_word: Option<Refusal>) -> std::io::Result<u64> {
    if let Some(refusal) = last_word {
        stream.write_all(refusal.as_raw_response().as_bytes()).await?;
    }
    let _ = stream.shutdown().await;
    copy(&mut stream, &mut sink()).await
}
