//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Parser;

/// Measures playervault beside other embedded stores.
#[derive(Debug, Parser)]
#[command(bin_name = "cargo bench --manifest-path benches/Cargo.toml --")]
pub struct Options {
    /// One short run of each engine: a smoke test, too short to include periodic costs
    #[arg(long)]
    pub quick: bool,

    /// Print lines of {"workload","engine","metric","value"} instead of tables
    #[arg(long)]
    pub json: bool,

    /// Take records from the JSON files in this folder; each workload uses those near its size
    #[arg(long, value_name = "DIR")]
    pub saves: Option<PathBuf>,

    /// The seed of every record, change and order of keys
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,

    /// Run each engine this many times, for steadier medians [default: 3 or 5, by workload]
    #[arg(long, value_name = "N")]
    pub rounds: Option<NonZeroUsize>,

    /// Run only these engines, as for profiling
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub engine: Vec<String>,

    /// Run only the workloads whose name contains this; a final $ stands for the end of the name
    filter: Option<String>,

    /// Be the owner of this directory, for the benchmark that started this process.
    #[arg(long, hide = true)]
    pub own: Option<PathBuf>,

    /// Fill a store and wait to be killed, for the benchmark that started this process.
    #[arg(long, hide = true, num_args = 4)]
    pub fill: Vec<String>,

    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

impl Options {
    pub fn selects(&self, workload: &str) -> bool {
        self.filter.as_deref().is_none_or(|filter| format!("{workload}$").contains(filter))
    }
}
