//! One request from the console, taken apart.

use std::cell::RefCell;
use std::str::FromStr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Json};
use playervault::{AdminNote, At, GLOBAL_SCOPE, Page, Paging, Record, Store};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::server::App;
use crate::server::access::{Admitted, Caller, Tab};
use crate::server::http::{Code, Query, Refusal, parse_json};
use crate::server::workers::Workers;

pub type Answer = Result<Value, Refusal>;

pub struct Call {
    pub(super) app: Arc<App>,
    pub caller: Arc<Caller>,
    pub query: Query,
    pub tab: RefCell<Tab>,
    body: Bytes,
}

#[derive(Deserialize)]
struct Reasoned {
    reason: String,
}

pub(super) fn reading(work: fn(&Call) -> Answer) -> MethodRouter<Arc<App>> {
    route(MethodFilter::GET, |app| &app.readers, work)
}

pub(super) fn writing(work: fn(&Call) -> Answer) -> MethodRouter<Arc<App>> {
    route(MethodFilter::POST, |app| &app.changers, work)
}

/// `work` gets a thread of its own: the library's admin calls block, and large values take a while.
fn route(
    method: MethodFilter,
    workers: fn(&App) -> &Workers,
    work: fn(&Call) -> Answer,
) -> MethodRouter<Arc<App>> {
    let handler = move |State::<Arc<App>>(app),
                        Extension(Admitted { caller, body }),
                        RawQuery(query)| async move {
        let query = Query::parse(&query.unwrap_or_default())?;
        let tab = Tab::after(&body, &caller).into();
        let call = Call { app: app.clone(), caller, query, tab, body };
        workers(&app).run(move || work(&call)).await.map(Json)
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
        self.version(self.required("version")?)
    }

    pub fn version(&self, version: u64) -> Result<Record, Refusal> {
        let record = self.read(At::Version(version))?;
        record.ok_or_else(|| Refusal::not_found(format_args!("version {version} is a removal")))
    }

    /// Its size counts against the caller's rate.
    pub fn read(&self, at: At) -> Result<Option<Record>, Refusal> {
        let record = self.store()?.read(self.key()?, at).wait()?;
        self.tab.borrow_mut().add_record(record.as_ref()).map(|()| record)
    }

    /// The store, scope and key, for the log.
    pub fn target(&self) -> Result<String, Refusal> {
        let store = self.store()?;
        Ok(format!("key {:?} of store {:?}, scope {:?}", self.key()?, store.name(), store.scope()))
    }

    pub fn required<T: FromStr>(&self, name: &str) -> Result<T, Refusal> {
        self.query.integer(name)?.ok_or_else(|| invalid(format_args!("{name} is missing")))
    }

    pub fn paging(&self, size: usize) -> Paging {
        self.query.text("cursor").map_or(Paging::first(size), |at| Paging::resume(at, size))
    }

    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Refusal> {
        parse_json(&self.body)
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
