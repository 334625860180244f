//! Roblox's Open Cloud API for data stores. The manual is `docs/open-cloud.md`.
//!
//! `v1`, `v2`, `ordered`, `stores` and `snapshot` have the routes and their shapes. The rest is what they share.

mod call;
mod filter;
mod number;
mod ordered;
mod paging;
mod records;
mod revision;
mod snapshot;
mod stores;
mod v1;
mod v2;

use std::sync::Arc;

use axum::Router;
use axum::response::Response;
use axum::routing::{delete, get, post};

use super::App;
use super::http::Refusal;

type Reply = Result<Response, Refusal>;

const V2: &str = "/cloud/v2/universes/{universe}";
const V1: &str = "/datastores/v1/universes/{universe}/standard-datastores";
const ORDERED_V1: &str = "/ordered-data-stores/v1/universes/{universe}/orderedDataStores";

/// An id takes the rest of the path, since some clients leave its slashes as they are. A suffix such as
/// `:increment` is part of it here.
pub(super) fn routes() -> Router<Arc<App>> {
    let entry = format!("{V1}/datastore/entries/entry");
    let mut router = Router::new()
        .route(V1, get(stores::list_v1))
        .route(&format!("{V1}/datastore/entries"), get(v1::list_keys))
        .route(&entry, get(v1::get).post(v1::set).delete(v1::delete))
        .route(&format!("{entry}/increment"), post(v1::increment))
        .route(&format!("{entry}/versions"), get(v1::list_versions))
        .route(&format!("{entry}/versions/version"), get(v1::get_version))
        .route(&format!("{V2}/data-stores"), get(stores::list_v2))
        .route(&format!("{V2}/data-stores:snapshot"), post(snapshot::take))
        .route(
            &format!("{V2}/data-stores/{{store}}"),
            delete(stores::delete).post(stores::undelete),
        );
    for scope in ["", "/scopes/{scope}"] {
        let entries = format!("{V2}/data-stores/{{store}}{scope}/entries");
        let one = get(v2::get).patch(v2::update).delete(v2::delete).post(v2::increment);
        router = router
            .route(&entries, get(v2::list).post(v2::create))
            .route(&format!("{entries}/{{*id}}"), one);
    }
    for stores in [ORDERED_V1, &format!("{V2}/ordered-data-stores")] {
        let entries = format!("{stores}/{{store}}/scopes/{{scope}}/entries");
        let one = get(ordered::get).patch(ordered::update).delete(ordered::delete);
        router = router
            .route(&entries, get(ordered::list).post(ordered::create))
            .route(&format!("{entries}/{{*id}}"), one.post(ordered::increment));
    }
    router
}
