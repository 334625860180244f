//! The tool's restore, with its preview.

use axum::http::StatusCode;
use playervault::admin::{PathRestore, pages};
use playervault::{At, Cause, KeyInfo, Order, Paging, Patch, Store, VersionQuery};
use serde::Deserialize;
use serde_json::json;

use super::call::{Answer, Call, invalid};
use super::premises::{Premises, has_an_index, parent};
use super::{edit, history};
use crate::restoring::{Choices, Extent, Restoration};
use crate::rewinding::RewindArgs;
use crate::rows::kind_name;
use crate::server::http::Refusal;

#[derive(Deserialize)]
struct Body {
    /// The version that was current at the preview.
    seen: u64,
    #[serde(default)]
    redeliver: Vec<String>,
}

pub fn preview(call: &Call) -> Answer {
    let store = call.store()?;
    // First, so that it is never newer than what the preview shows.
    let seen = store.info(call.key()?).wait()?.map(|info| info.version());
    let preview = with_restoration(call, &store, &[], |it| Ok(it.preview(|| ())?))?;
    let later = preview.later.iter().map(|receipt| {
        let (kind, product) = (kind_name(receipt.kind), &receipt.product);
        json!({"id": receipt.id, "kind": kind, "product": product, "quantity": receipt.quantity})
    });
    Ok(json!({
        "seen": seen,
        "changes": history::shown(&preview.changes),
        "side_effects": preview.side_effects,
        "later": Vec::from_iter(later),
    }))
}

pub fn run(call: &Call) -> Answer {
    let (store, Body { seen, redeliver }) = (call.signed_store()?, call.json()?);
    check_only_played_since(&store, call.key()?, seen)?;
    let (version, failed) = with_restoration(call, &store, &redeliver, |it| match &it.extent {
        Extent::Whole(rewind) => Ok(rewind.run(|_| ()).map(|done| (done.version, done.failed))?),
        Extent::Part(path, _) if has_an_index(path) && !redeliver.is_empty() => {
            Err(invalid("to deliver something again, restore the whole array"))
        }
        Extent::Part(_, restore) => Ok((Some(run_part(call, &store, restore, seen)?), Vec::new())),
    })?;
    Ok(
        json!({"version": version, "failed": Vec::from_iter(failed.iter().map(ToString::to_string))}),
    )
}

/// The library puts the part at its path whatever has become of the way there.
fn run_part(call: &Call, store: &Store, restore: &PathRestore, seen: u64) -> Result<u64, Refusal> {
    let (path, seen) = (call.path(), call.version(seen)?);
    if has_an_index(path) {
        // For its refusals, such as of a trade. Only an edit can check the element as it writes.
        restore.preview()?;
        return Ok(edit::put(call, store, &seen, call.record()?.value.get(path)?)?.0);
    }
    if let Some(parent) = parent(path)
        && seen.value.get(parent)?.is_some()
    {
        Premises::of_presence(parent).edit(store, call.key()?, &seen, &Patch::default())?;
    }
    Ok(restore.run()?)
}

fn with_restoration<T>(
    call: &Call,
    store: &Store,
    redeliver: &[String],
    work: impl FnOnce(&Restoration) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let (version, no_redeliver) = (call.required("version")?, call.query.flag("no_redeliver")?);
    let (with_partners, alone) = match call.query.text("partners") {
        None => (false, false),
        Some("include") => (true, false),
        Some("leave") => (false, true),
        Some(_) => return Err(invalid("partners must be include or leave")),
    };
    // The library reads these two, and does not tell their sizes.
    [At::Latest, At::Version(version)].into_iter().try_for_each(|at| call.read(at).map(drop))?;
    let rewind = RewindArgs { with_partners, no_redeliver, dry_run: false };
    let choices = Choices { path: Some(call.path()), redeliver, alone, rewind: &rewind };
    work(&Restoration::new(store, call.key()?, At::Version(version), version, choices)?)
}

/// A player who is online saves all the time, so that alone does not outdate a preview.
fn check_only_played_since(store: &Store, key: &str, seen: u64) -> Result<(), Refusal> {
    let is_play = |cause| matches!(cause, Cause::Autosave | Cause::Save | Cause::Leave);
    let is_news = |info: &&KeyInfo| info.version() > seen && !info.causes().iter().all(is_play);
    let newest_first = VersionQuery::new(Order::NewestFirst);
    for page in pages(Paging::default(), |at| store.list_versions(key, newest_first.clone(), at)) {
        let page = page?;
        if let Some(version) = page.iter().find(is_news).map(KeyInfo::version) {
            let message = format_args!("version {version} has come since the preview; look again");
            return Err(Refusal::new(StatusCode::CONFLICT, message));
        }
        if page.last().is_none_or(|oldest| oldest.version() <= seen) {
            break;
        }
    }
    Ok(())
}
