//! One request to the API, taken apart.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::{HeaderMap, StatusCode, Uri};
use playervault::{At, Record, Store, Vault};
use serde::Deserialize;

use crate::server::App;
use crate::server::access::{Admitted, Caller, Tab};
use crate::server::http::{Code, Query, Refusal, parse_json};

/// In a listing's path it stands for every scope.
pub const ALL_SCOPES: &str = "-";

pub struct Call {
    pub(super) app: Arc<App>,
    parameters: RawPathParams,
    pub caller: Arc<Caller>,
    pub uri: Uri,
    pub query: Query,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl FromRequest<Arc<App>> for Call {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Refusal> {
        let broken = |why: String| Refusal::new(StatusCode::BAD_REQUEST, why);
        let (mut head, _) = request.into_parts();
        let parameters = RawPathParams::from_request_parts(&mut head, app).await;
        let unguarded = || Refusal::internal("the route has no guard");
        let Admitted { caller, body } = head.extensions.remove().ok_or_else(unguarded)?;
        let call = Self {
            app: app.clone(),
            parameters: parameters.map_err(|error| broken(error.body_text()))?,
            caller,
            query: Query::parse(head.uri.query().unwrap_or_default())?,
            uri: head.uri,
            headers: head.headers,
            body,
        };
        match call.part("universe").parse::<u64>() {
            Ok(_) => Ok(call),
            Err(_) => {
                Err(Refusal::invalid(Code::InvalidUniverseId, "the universe must be a number"))
            }
        }
    }
}

impl Call {
    pub fn vault(&self) -> &Vault {
        &self.app.vault
    }

    /// A parameter of the path, or nothing if the route has none of that name.
    pub fn part(&self, name: &str) -> &str {
        self.parameters.iter().find(|(given, _)| *given == name).map_or("", |(_, value)| value)
    }

    /// The parameter without a suffix such as `:increment`, which it must have.
    pub fn part_before(&self, name: &str, action: &str) -> Result<&str, Refusal> {
        self.part(name).strip_suffix(action).ok_or_else(|| {
            let message = format_args!("a POST to this path must end in {action}");
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, message)
        })
    }

    /// A handle whose writes name the caller.
    pub fn store(&self, name: &str, scope: Option<&str>) -> Result<Store, Refusal> {
        let store = self.vault().store(name);
        let store = store.map_err(|error| Refusal::invalid(Code::InvalidDataStoreName, error))?;
        let store = scope.into_iter().try_fold(store, |store, scope| store.in_scope(scope));
        let store = store.map_err(|error| Refusal::invalid(Code::InvalidDataStoreScope, error))?;
        Ok(store.as_admin(self.caller.note())?)
    }

    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Refusal> {
        parse_json(&self.body)
    }

    pub fn tab(&self) -> Tab {
        Tab::after(&self.body, &self.caller)
    }

    /// The inner error is the vault's. It is a task, so that a client which hangs up is charged too.
    pub async fn read(
        &self,
        store: &Store,
        key: &str,
        at: At,
    ) -> Result<playervault::Result<Option<Record>>, Refusal> {
        let (reading, mut tab) = (store.read(key, at), self.tab());
        let charged = async move {
            let read = reading.await;
            tab.add_record(read.as_ref().ok().and_then(Option::as_ref)).map(|()| read)
        };
        tokio::spawn(charged).await?
    }

    /// The `path` of one of the universe's resources. Clients split it at slashes.
    pub fn resource(&self, segments: &[&str]) -> String {
        let mut path = String::with_capacity(self.uri.path().len());
        path.extend(["universes/", self.part("universe")]);
        for segment in segments {
            for (index, piece) in segment.split('/').enumerate() {
                path.extend([if index == 0 { "/" } else { "%2F" }, piece]);
            }
        }
        path
    }
}
