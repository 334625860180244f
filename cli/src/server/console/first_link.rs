//! The link that signs the first operator in. It goes to the log, so it is no key, and works once.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::Json;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use playervault::Vault;
use serde_json::{Value, json};

use crate::api_keys::{ApiKey, ApiKeys, KeyHash, KeyRole, new_secret};
use crate::server::App;
use crate::server::http::Refusal;

const VALID_FOR: Duration = Duration::from_secs(60 * 60);
const KEY_NAME: &str = "console";

/// The token's hash and its end, until it is used.
pub struct FirstLink(Mutex<Option<(KeyHash, Instant)>>);

impl FirstLink {
    /// Logs where the console is: with a token, if the vault has no key to sign in with.
    pub async fn announce(vault: &Vault, mut address: SocketAddr) -> Result<Self> {
        match address {
            _ if !address.ip().is_unspecified() => {}
            SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        }
        let url = format!("http://{address}/console/");
        // The keyring reports keys that cannot be read.
        if !ApiKeys::of(vault)?.all().await.is_ok_and(|all| all.unwrap_or_default().is_empty()) {
            tracing::info!("the console is at {url}");
            return Ok(Self(Mutex::new(None)));
        }
        let token = new_secret()?;
        tracing::info!("this link signs you in to the console, once: {url}#first={token}");
        Ok(Self(Mutex::new(Some((KeyHash::of(token.as_bytes()), Instant::now() + VALID_FOR)))))
    }

    fn spend(&self, token: &[u8], now: Instant) -> bool {
        self.0.lock().take_if(|(hash, end)| *hash == KeyHash::of(token) && now < *end).is_some()
    }
}

/// Gives an admin's key for the token.
pub(super) async fn redeem(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Result<Json<Value>, Refusal> {
    let token = headers.get("x-first-link");
    if !token.is_some_and(|token| app.first_link.spend(token.as_bytes(), Instant::now())) {
        let message = "this link has been used, or has expired; sign in with an API key";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
    }
    let vault = app.vault.clone();
    let key = app.changers.run(move || make_key(&vault)).await?;
    Ok(Json(json!({"key": key})))
}

fn make_key(vault: &Vault) -> Result<String, Refusal> {
    let secret = new_secret().map_err(Refusal::internal)?;
    let is_first = ApiKeys::of(vault)?.add_if_first(ApiKey {
        name: KEY_NAME.into(),
        role: KeyRole::Admin,
        hash: KeyHash::of(secret.as_bytes()),
        created: vault.now(),
        created_by: "the first link".into(),
    })?;
    if !is_first {
        let message = "the vault has an API key by now, so this link has ended; sign in with a key";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
    }
    tracing::info!("the console's link has made the admin key {KEY_NAME:?}");
    Ok(secret)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_token_is_spent_and_only_in_time() {
        let now = Instant::now();
        let link = FirstLink(Mutex::new(Some((KeyHash::of(b"right"), now + VALID_FOR))));
        assert!(!link.spend(b"wrong", now) && !link.spend(b"right", now + VALID_FOR));
        assert!(link.spend(b"right", now) && !link.spend(b"right", now));
    }
}
