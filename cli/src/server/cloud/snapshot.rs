//! Snapshots. As at Roblox there is one for each day in UTC, so a script cannot push out the earlier ones.

use std::time::Duration;

use axum::Json;
use axum::response::IntoResponse;
use playervault::{Time, Vault};
use serde_json::json;

use super::Reply;
use super::call::Call;
use crate::api_keys::KeyRole;
use crate::own_store::OwnStore;
use crate::server::audit::logged_task;
use crate::server::http::Refusal;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// So long the others wait for a `serve` that has died while taking one.
const CLAIMED_FOR: Duration = Duration::from_secs(60);
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub async fn take(call: Call) -> Reply {
    call.caller.require(KeyRole::Admin)?;
    let taking = that_of_today(call.vault().clone());
    let (time, is_new) = logged_task(call.caller.note(), "take a snapshot".into(), taking).await?;
    let reply = json!({"newSnapshotTaken": is_new, "latestSnapshotTime": time.to_string()});
    Ok(Json(reply).into_response())
}

/// With whether it is new. The claim is in the vault, since there may be more than one `serve`.
async fn that_of_today(vault: Vault) -> Result<(Time, bool), Refusal> {
    let taken = OwnStore::Snapshots.in_vault(&vault)?;
    let today = vault.now().unix_micros().div_euclid(DAY.as_micros() as i64).to_string();
    let claim = format!("{today}/claim");
    loop {
        if let Some(time) = taken.get(&today).await? {
            return Ok((time, false));
        }
        let if_free = |held: Option<bool>| held.is_none().then_some(true);
        if taken.update(&claim, CLAIMED_FOR, if_free).await?.is_some() {
            break;
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
    let time = vault.snapshot().await.inspect_err(|_| drop(taken.remove(&claim)))?;
    tracing::info!("a snapshot of {time} was taken");
    taken.set(&today, &time, DAY).await?;
    Ok((time, true))
}
