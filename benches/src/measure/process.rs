//! What this process uses. Only Linux tells, and elsewhere it is all zero.

use std::fs;
use std::time::Duration;

/// The most that the process has had in memory since [`start`](Self::start), above what it had then.
pub struct PeakMemory(u64);

impl PeakMemory {
    pub fn start() -> Self {
        let before = resident_bytes();
        let _ = fs::write("/proc/self/clear_refs", "5");
        Self(before)
    }

    pub fn bytes(&self) -> u64 {
        status("VmHWM:").saturating_sub(self.0)
    }
}

/// After giving the system what has been freed.
pub fn resident_bytes() -> u64 {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and any thread may call it.
    unsafe {
        libc::malloc_trim(0);
    }
    status("VmRSS:")
}

fn status(field: &str) -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok());
    kib.map_or(0, |kib: u64| kib << 10)
}

/// Of all threads, in the program and in the kernel.
pub fn processor_time() -> Duration {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    TICK * after_name
        .split_whitespace()
        .skip(11)
        .take(2)
        .filter_map(|ticks| ticks.parse::<u32>().ok())
        .sum::<u32>()
}
