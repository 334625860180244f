//! One request from the console, taken apart.

use std::str::FromStr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Json};
use playervault::{AdminNote, At, ErrorKind, GLOBAL_SCOPE, Page, Paging, Record, Store};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::server::App;
use crate::server::access::{Admitted, Caller};
use crate::server::http::{Code, Query, Refusal};

pub type Answer = Result<Value, Refusal>;

pub struct Call {
    pub(super) app: Arc<App>,
    pub caller: Arc<Caller>,
    pub query: Query,
    body: Bytes,
}

#[derive(Deserialize)]
struct Reasoned {
    reason: String,
}

pub(super) fn reading(work: fn(&Call) -> Answer) -> MethodRouter<Arc<App>> {
    route(MethodFilter::GET, work)
}

pub(super) fn writing(work: fn(&Call) -> Answer) -> MethodRouter<Arc<App>> {
    route(MethodFilter::POST, work)
}

/// `work` gets a thread of its own: the library's admin calls block, and large values take a while.
fn route(method: MethodFilter, work: fn(&Call) -> Answer) -> MethodRouter<Arc<App>> {
    let handler = move |State(app), Extension(Admitted { caller, body }), RawQuery(query)| async move {
        let query = Query::parse(&query.unwrap_or_default())?;
        let call = Call { app, caller, query, body };
        tokio::task::spawn_blocking(move || work(&call)).await?.map(Json)
    };
    on(method, handler)
}

impl Call {
    pub fn store(&self) -> Result<Store, Refusal> {
        let store = self.app.vault.store(self.query.required("store", Code::Unknown)?)?;
        Ok(store.in_scope(self.query.text("scope").unwrap_or(GLOBAL_SCOPE))?)
    }

    /// A handle whose writes name the caller and their reason.
    pub fn signed_store(&self) -> Result<Store, Refusal> {
        Ok(self.store()?.as_admin(self.note()?)?)
    }

    pub fn note(&self) -> Result<AdminNote, Refusal> {
        match self.json::<Reasoned>()?.reason.trim() {
            "" => Err(invalid("give a reason for the change")),
            reason => Ok(AdminNote { reason: Some(reason.into()), ..self.caller.note() }),
        }
    }

    pub fn key(&self) -> Result<&str, Refusal> {
        self.query.required("key", Code::Unknown)
    }

    /// The empty path is the whole value.
    pub fn path(&self) -> &str {
        self.query.text("path").unwrap_or_default()
    }

    /// The version that the query names.
    pub fn record(&self) -> Result<Record, Refusal> {
        let version = self.required("version")?;
        let record = self.store()?.read(self.key()?, At::Version(version)).wait()?;
        record.ok_or_else(|| Refusal::not_found(format_args!("version {version} is a removal")))
    }

    pub fn required<T: FromStr>(&self, name: &str) -> Result<T, Refusal> {
        self.query.integer(name)?.ok_or_else(|| invalid(format_args!("{name} is missing")))
    }

    pub fn paging(&self, size: usize) -> Paging {
        self.query.text("cursor").map_or(Paging::first(size), |at| Paging::resume(at, size))
    }

    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Refusal> {
        serde_json::from_slice(&self.body)
            .map_err(|error| invalid(format_args!("the body is not valid: {error}")))
    }
}

/// The items that `show` makes something of, and the cursor of the next page.
pub fn listing<T, Shown: Serialize>(page: Page<T>, show: impl FnMut(T) -> Option<Shown>) -> Value {
    let items = Vec::from_iter(page.items.into_iter().filter_map(show));
    json!({"items": items, "next": page.next.as_ref().and_then(Paging::cursor)})
}

pub fn invalid(why: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, why)
}

/// For the errors of a repair. The page offers its choices for a trade when it gets 422.
pub fn refused(error: playervault::Error) -> Refusal {
    match error.kind() {
        ErrorKind::Rejected => Refusal::new(StatusCode::CONFLICT, error),
        ErrorKind::CutsATrade => Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, error),
        _ => error.into(),
    }
}
