//! The throw-away cluster that `.ci/with-postgres` provides.

/// The URL of a schema that does not exist yet.
pub fn fresh_url() -> String {
    let server = server();
    let joint = if server.contains('?') { '&' } else { '?' };
    format!("{server}{joint}schema=tool_{:x}", fastrand::u64(..))
}

pub fn password() -> String {
    let server = server();
    let (login, _) = server.split_once('@').unwrap();
    login.rsplit_once(':').unwrap().1.into()
}

fn server() -> String {
    std::env::var("PLAYERVAULT_TEST_POSTGRES").expect("run it by .ci/with-postgres")
}
