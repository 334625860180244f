//! The HTTP server of `playervault serve`. The manual is `docs/serve.md`.
//!
//! | folder | job |
//! |---|---|
//! | `routes.rs` | which route needs what |
//! | `cloud`, `erasure`, `monitor` | the Open Cloud API; the erasure webhook; metrics and alerts |
//! | `console` | the pages for support staff, and their routes |
//! | `key_search.rs`, `store_deletion.rs` | what the API and the console both do |
//! | `audit.rs`, `workers.rs` | the log of changes; threads for work that blocks |
//! | `access` | who is calling, and whether they may |
//! | `http` | connections, bodies, query strings and refusals |

mod access;
mod audit;
mod cloud;
mod console;
mod erasure;
mod http;
mod key_search;
mod monitor;
mod routes;
mod settings;
mod store_deletion;
mod workers;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread;

use anyhow::{Context as _, Result};
use playervault::Vault;
pub use settings::Settings;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::access::Keyring;
use self::console::FirstLink;
use self::erasure::{Erasures, Secret};
use self::monitor::{Monitor, Notifier};
use self::routes::Routes;
use self::settings::HttpLimits;
use self::workers::Workers;

/// What every request works with.
struct App {
    vault: Vault,
    limits: HttpLimits,
    keyring: Keyring,
    erasures: Erasures,
    monitor: Monitor,
    first_link: FirstLink,
    readers: Workers,
    /// Apart from those, as a change can take minutes.
    changers: Workers,
}

/// A server that has its port and sound settings, and no vault yet.
pub struct Bound {
    listener: TcpListener,
    settings: Settings,
    secret: Option<Secret>,
    notifier: Notifier,
}

pub struct Server {
    pub address: SocketAddr,
    runtime: Runtime,
    stopping: CancellationToken,
    connections: JoinHandle<()>,
}

impl Bound {
    pub fn new(settings: Settings) -> Result<Self> {
        let address = settings.listen;
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}; choose another with --listen"))?;
        listener.set_nonblocking(true)?;
        let notifier = Notifier::start(settings.alert_webhook.as_deref())?;
        Ok(Self { listener, settings, secret: Secret::from_environment()?, notifier })
    }

    pub fn serve(self, vault: Vault, is_directory: bool) -> Result<Server> {
        let Self { listener, settings: Settings { limits, thresholds, .. }, secret, notifier } =
            self;
        let address = listener.local_addr()?;
        if !address.ip().is_loopback() {
            tracing::warn!("other machines can connect, and there is no TLS: put a proxy in front");
        }
        // The other half is left to the vault and the game.
        let threads = thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("playervault-http")
            .enable_all()
            .build()
            .context("cannot start the server's threads")?;
        let stopping = CancellationToken::new();
        let connections = runtime.block_on(async {
            let erasures = Erasures::start(&vault, is_directory, secret)?;
            let app = Arc::new(App {
                keyring: Keyring::start(&vault, limits.rate_limit)?,
                monitor: Monitor::start(&vault, erasures.backlog(), thresholds, notifier),
                erasures,
                readers: Workers::new(),
                changers: Workers::new(),
                first_link: FirstLink::announce(&vault, address).await?,
                vault,
                limits,
            });
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let routes = Arc::new(Routes::new(app));
            let answer = move |request| routes.clone().answer(request);
            let serving = http::serve(listener, answer, limits.timeout, stopping.clone());
            anyhow::Ok(tokio::spawn(serving))
        })?;
        Ok(Server { address, runtime, stopping, connections })
    }
}

impl Server {
    /// Answers the requests that are under way. A long job is left for the vault's shutdown to end.
    pub fn stop(self) {
        self.stopping.cancel();
        let _ = self.runtime.block_on(self.connections);
        self.runtime.shutdown_background();
    }
}
