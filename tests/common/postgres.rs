//! The throw-away cluster that `.ci/with-postgres` provides.

/// The URL of a schema that does not exist yet.
pub(crate) fn fresh_url() -> String {
    let server = std::env::var("PLAYERVAULT_TEST_POSTGRES").expect("run it by .ci/with-postgres");
    let joint = if server.contains('?') { '&' } else { '?' };
    format!("{server}{joint}schema=test_{:x}", fastrand::u64(..))
}
