//! One key as it is now: its lock, its JSON, its purchases, and its removal.

use playervault::{Document, Entry, Error, GLOBAL_SCOPE, Paging, Player, Players, admin};
use serde_json::json;

use super::call::{Answer, Call, invalid};
use crate::escape;
use crate::rows::{ReceiptRow, VersionRow};
use crate::server::audit::logged;
use crate::server::http::Refusal;

const PURCHASES: usize = 100;
/// A browser's text box slows with each line, so longer JSON gets a line for each item.
const MOST_LINES: usize = 2000;

pub fn describe(call: &Call) -> Answer {
    let (store, key) = (call.store()?, call.key()?);
    let (info, lock) = (store.info(key).wait()?, store.lock_info(key).wait()?);
    let info = info.ok_or_else(|| Refusal::not_found(format_args!("there is no key {key:?}")))?;
    Ok(json!({
        "latest": VersionRow::from(&info),
        "created": info.created().to_string(),
        "schema": info.schema(),
        "metadata": info.metadata().as_ref().map(Document::to_json),
        "user_ids": Vec::from_iter(info.user_ids().iter().map(|id| id.as_str())),
        "holder": lock.map(|lock| lock.holder),
    }))
}

/// The part at a path, laid out for editing.
pub fn json(call: &Call) -> Answer {
    let text = serde_json::to_string_pretty(&part(call)?).map_err(invalid)?;
    let is_long = text.lines().nth(MOST_LINES).is_some();
    let mut laid_out = String::with_capacity(text.len());
    for line in text.lines() {
        if is_long && is_within_an_item(line) {
            laid_out.extend([" ", &escape::line(line.trim_start())]);
        } else {
            laid_out.extend(["\n", &escape::line(line)]);
        }
    }
    Ok(laid_out.trim_start().into())
}

/// Whether a line of indented JSON goes on with a value that began at the second level.
fn is_within_an_item(line: &str) -> bool {
    line.strip_prefix("    ").is_some_and(|rest| rest.starts_with([' ', '}', ']']))
}

pub fn part(call: &Call) -> Result<Document, Refusal> {
    let missing = || Refusal::not_found(format_args!("there is no path {:?}", call.path()));
    call.record()?.value.get(call.path())?.ok_or_else(missing)
}

/// Those of the key's user, with all their characters, newest first.
pub fn purchases(call: &Call) -> Answer {
    let store = call.store()?;
    let user = call.key()?.strip_prefix("User_").filter(|_| store.scope() == GLOBAL_SCOPE);
    let Some(user) = user.and_then(|rest| rest.split('/').next()).filter(|id| !id.is_empty())
    else {
        return Ok(json!({"items": [], "next": null}));
    };
    let players = Players::builder(&call.app.vault, store.name()).build()?;
    // The ledger lists oldest first, and one character after another.
    let pages = admin::pages(Paging::first(1000), |at| players.purchases(Player::from(user), at));
    let mut all = Vec::new();
    for page in pages {
        let page = page?;
        call.tab.borrow_mut().add_rows(page.len())?;
        all.extend(page);
    }
    all.sort_by_key(|purchase| purchase.recorded);
    // It counts from the oldest, so that a new purchase does not shift the pages.
    all.truncate(call.query.integer("cursor")?.unwrap_or(usize::MAX));
    let page = all.split_off(all.len().saturating_sub(PURCHASES));
    let items = page.into_iter().rev().map(|purchase| {
        let mut receipt = ReceiptRow::from(purchase);
        let payload = receipt.payload.take().as_ref().map(Document::to_json);
        let mut row = json!(receipt);
        (row["payload"], row["state"]) = (payload.into(), receipt.state().into());
        row
    });
    let next = (!all.is_empty()).then(|| all.len().to_string());
    Ok(json!({"items": Vec::from_iter(items), "next": next}))
}

/// Only if the key is still at the version that the operator saw.
pub fn delete(call: &Call) -> Answer {
    let (seen, caller): (u64, _) = (call.required("version")?, call.caller.clone());
    let remove = move |entry: &mut Entry| {
        caller.charge_for(entry);
        if entry.info().is_none_or(|info| info.version() != seen) {
            return Err(Error::rejected("the record has changed since you loaded it"));
        }
        entry.remove();
        Ok(())
    };
    let done = call.signed_store()?.transform(call.key()?, remove).wait()?;
    Ok(json!({"version": done.version}))
}

/// It makes no version, so the log has who did it and why.
pub fn unlock(call: &Call) -> Answer {
    let (store, key, note) = (call.store()?, call.key()?, call.note()?);
    let deed = format!("end the session on {}", call.target()?);
    logged(&note, &deed, || Ok(admin::unlock(&store, key)?))?;
    Ok(json!({}))
}
