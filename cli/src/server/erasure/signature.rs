//! The `roblox-signature` header: `t=<Unix seconds>,v1=<base64 of HMAC-SHA256 over "<t>.<body>">`.

use anyhow::bail;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use sha2::Sha256;

/// In either direction, as clocks differ.
const REPLAY_WINDOW_S: u64 = 10 * 60;

/// Not an option, as every user of the machine can read those.
pub const SECRET_VARIABLE: &str = "PLAYERVAULT_ERASURE_SECRET";

pub struct Secret(Vec<u8>);

impl Secret {
    pub fn from_environment() -> anyhow::Result<Option<Self>> {
        match std::env::var_os(SECRET_VARIABLE) {
            Some(secret) if secret.is_empty() => {
                bail!("{SECRET_VARIABLE} is empty, so anyone could sign")
            }
            secret => Ok(secret.map(|secret| Self(secret.into_encoded_bytes()))),
        }
    }

    pub fn check(&self, header: &str, body: &[u8], now: Timestamp) -> Result<(), &'static str> {
        let field = |name| header.split(',').find_map(|field| field.trim().strip_prefix(name));
        let (time, signature) = (field("t=").zip(field("v1=")))
            .ok_or("roblox-signature needs t and v1; give the webhook its secret")?;
        let is_right = || {
            let mac = Hmac::<Sha256>::new_from_slice(&self.0).ok()?;
            let mac = mac.chain_update(time).chain_update(".").chain_update(body);
            mac.verify_slice(&STANDARD.decode(signature).ok()?).ok()
        };
        is_right().ok_or("the signature is wrong")?;
        let is_recent = |time: &i64| time.abs_diff(now.as_second()) <= REPLAY_WINDOW_S;
        let time = time.parse().ok().filter(is_recent);
        time.map(drop).ok_or("the signature's time is more than 10 minutes from now")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By `printf '1800000000.{"a": 1}' | openssl dgst -sha256 -hmac secret -binary | base64`.
    const HEADER: &str = "t=1800000000,v1=h2VjrTw8TsBHE1AM5P8Rd++NScoJ3+gIz6pbXCLIXTs=";

    #[test]
    fn it_holds_for_those_bytes_that_secret_and_ten_minutes_either_way() {
        let passes = |secret: &str, body: &str, late_by: i64| {
            let now = Timestamp::from_second(1_800_000_000 + late_by).unwrap();
            Secret(secret.into()).check(HEADER, body.as_bytes(), now).is_ok()
        };
        let in_time = [-601, -600, 0, 600, 601].map(|late| passes("secret", r#"{"a": 1}"#, late));
        assert_eq!(in_time, [false, true, true, true, false]);
        assert!(!passes("secret", r#"{"a":1}"#, 0));
        assert!(!passes("secreT", r#"{"a": 1}"#, 0));
    }
}
