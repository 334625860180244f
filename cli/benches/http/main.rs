//! Durable writes over HTTP on loopback, beside an empty axum handler and beside the library.
//!
//! `cargo bench -p playervault-cli --bench http [-- 200 4096 65536 saves]`, where the arguments pick
//! what runs. `docs/serve.md` has the method and the figures.

mod bad_clients;
mod load;
mod records;
mod servers;

use anyhow::Result;
use playervault::{Document, Draft, Vault};
use tempfile::TempDir;

use self::load::{Route, over_http, rate};
use self::records::{Write, writes};
use self::servers::Server;

/// The tool's, so that all have the same.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SIZES: [usize; 3] = [200, 4 << 10, 64 << 10];
const NO_RATE_LIMIT: &str = "--rate-limit 100000000";
const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
enum Contender {
    EmptyHandler,
    /// It starts from the same JSON text.
    Library,
    /// It starts from documents that were made beforehand.
    LibraryEncoded,
    Serve(Route),
}

const CONTENDERS: [Contender; 5] = [
    Contender::EmptyHandler,
    Contender::Library,
    Contender::LibraryEncoded,
    Contender::Serve(Route::V1),
    Contender::Serve(Route::V2),
];

fn main() -> Result<()> {
    if std::env::args().any(|argument| argument == servers::AS_EMPTY_HANDLER) {
        return servers::run_empty_handler();
    }
    let picked = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let is_picked = |name: &str| picked.is_empty() || picked.iter().any(|word| word == name);
    if is_picked("saves") {
        bad_clients::run()?;
    }
    println!("Writes a second, and in brackets as a share of the slower of the first two.\n");
    println!("| body | empty handler | library | library, encoded | v1 | v2 |");
    println!("|---|---:|---:|---:|---:|---:|");
    for size in SIZES.into_iter().filter(|size| is_picked(&size.to_string())) {
        let writes = writes(size);
        let mut rates = CONTENDERS.map(|_| Vec::new());
        for _ in 0..ROUNDS {
            for (contender, rates) in CONTENDERS.into_iter().zip(&mut rates) {
                rates.push(measure(contender, &writes)?);
            }
        }
        let [empty, library, encoded, v1, v2] = rates.map(median);
        let [v1, v2] = [v1, v2].map(|rate| format!("{rate:.0} ({:.2})", rate / empty.min(library)));
        let bytes = writes[0][0].json.len();
        println!("| {bytes} B | {empty:.0} | {library:.0} | {encoded:.0} | {v1} | {v2} |");
    }
    Ok(())
}

/// `writes` has those of each client. Every run has a vault and processes of its own.
fn measure(contender: Contender, writes: &[Vec<Write>]) -> Result<f64> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    let document: fn(&Write) -> playervault::Result<Document> = match contender {
        Contender::EmptyHandler => return over_http(&Server::empty()?, Route::V1, writes),
        Contender::Serve(route) => {
            return over_http(&Server::serve(folder.path(), NO_RATE_LIMIT)?, route, writes);
        }
        Contender::Library => |write| Document::from_json(&write.json),
        Contender::LibraryEncoded => |write| Ok(write.document.clone()),
    };
    let store = Vault::open(&folder)?.store(records::STORE)?;
    let clients = writes.iter().map(|writes| {
        let (store, writes) = (store.clone(), writes.clone());
        move |tally: load::Tally| async move {
            for write in writes.iter().cycle() {
                store.write(&write.key, Draft::new(document(write)?)).await?;
                tally.add_one();
            }
            Ok(())
        }
    });
    rate(&tokio::runtime::Runtime::new()?, clients)
}

fn median(mut rates: Vec<f64>) -> f64 {
    rates.sort_by(f64::total_cmp);
    rates[rates.len() / 2]
}
