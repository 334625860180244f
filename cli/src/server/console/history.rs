//! A key's versions, the differences between them, and the trades that made them.

use jiff::Timestamp;
use playervault::{At, Cause, Document, KeyInfo, Order, Page, Time, VersionQuery};
use serde_json::{Value, json};

use super::call::{Answer, Call, invalid, listing};
use crate::changes::{self, Changed, cut_short};
use crate::rows::{TradeRow, VersionRow};
use crate::server::audit::logged;
use crate::server::http::Refusal;

const VERSIONS: usize = 50;
/// For a page that leaves the autosaves out, which most versions are.
const VERSIONS_SEARCHED: usize = 1000;
const CHANGES_SHOWN: usize = 500;
const CHARACTERS_SHOWN: usize = 2000;

pub fn versions(call: &Call) -> Answer {
    let no_autosaves = call.query.flag("no_autosaves")?;
    let page = newest_first(call, if no_autosaves { VERSIONS_SEARCHED } else { VERSIONS })?;
    let is_hidden = |info: &KeyInfo| no_autosaves && info.causes() == Cause::Autosave.into();
    Ok(listing(page, |info| (!is_hidden(&info)).then(|| VersionRow::from(&info))))
}

pub fn trades(call: &Call) -> Answer {
    Ok(listing(newest_first(call, VERSIONS_SEARCHED)?, |info| TradeRow::of(&info)))
}

fn newest_first(call: &Call, size: usize) -> Result<Page<KeyInfo>, Refusal> {
    let query = VersionQuery::new(Order::NewestFirst);
    let query = match call.query.text("until").map(str::parse::<Timestamp>) {
        Some(time) => query.until(Time::from_unix_micros(time.map_err(invalid)?.as_microsecond())),
        None => query,
    };
    let page = call.store()?.list_versions(call.key()?, query, call.paging(size)).wait()?;
    call.tab.borrow_mut().add_rows(page.items.len())?;
    Ok(page)
}

pub fn diff(call: &Call) -> Answer {
    let value = |side| {
        let record = call.read(At::Version(call.required(side)?))?;
        Ok::<_, Refusal>(record.map(|record| record.value))
    };
    Ok(shown(&changes::between_values(value("from")?, value("to")?)))
}

pub fn shown(changes: &[Changed]) -> Value {
    let text = |side: &Option<Document>| {
        side.as_ref().map(|side| cut_short(side.to_json(), CHARACTERS_SHOWN))
    };
    let items = (changes.iter().take(CHANGES_SHOWN)).map(
        |Changed { path, old, new }| json!({"path": path, "old": text(old), "new": text(new)}),
    );
    json!({"items": Vec::from_iter(items), "total": changes.len()})
}

/// It makes no version, so the log has who did it and why.
pub fn pin(call: &Call) -> Answer {
    let (store, key, note) = (call.store()?, call.key()?, call.note()?);
    let (version, pinned): (u64, _) = (call.required("version")?, call.query.flag("pinned")?);
    let verb = if pinned { "pin" } else { "unpin" };
    logged(&note, &format!("{verb} version {version} of {}", call.target()?), || {
        Ok(if pinned { store.pin(key, version) } else { store.unpin(key, version) }.wait()?)
    })?;
    Ok(json!({}))
}
