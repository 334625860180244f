//! What v1 and v2 do to a record. As at Roblox, a write replaces its attributes and users too.

use playervault::{
    At, Document, Draft, Entry, ErrorKind, KeyInfo, Record, Store, UserId, VersionQuery,
};

use super::call::Call;
use super::filter::Bounds;
use super::revision;
use crate::server::http::{Code, Refusal};

/// What goes along with a value.
#[derive(Clone)]
pub struct Labels {
    attributes: Document,
    users: Vec<UserId>,
}

pub enum Condition {
    None,
    Absent,
    Present,
    /// The current version must have this id.
    Revision(String),
}

/// What a key holds.
pub struct Held {
    pub value: Document,
    pub info: KeyInfo,
}

pub enum Written<T> {
    Done(T),
    /// The key holds something that the condition does not allow.
    Refused(Box<Held>),
}

impl Labels {
    pub fn new(attributes: Option<&str>, users: Vec<UserId>) -> Result<Self, Refusal> {
        let invalid = |why: &dyn std::fmt::Display| {
            Refusal::invalid(Code::InvalidAttributes, format_args!("the attributes: {why}"))
        };
        let attributes = attributes.unwrap_or("{}");
        if !attributes.starts_with('{') {
            return Err(invalid(&"they must be a JSON object"));
        }
        Ok(Self {
            attributes: Document::from_json(attributes).map_err(|why| invalid(&why))?,
            users,
        })
    }

    fn put_on(&self, entry: &mut Entry, value: Document) -> playervault::Result<()> {
        entry.set_document(value)?;
        entry.set_metadata(&self.attributes)?;
        entry.set_user_ids(&self.users)
    }
}

impl Condition {
    /// What the key holds, if that stands in the way.
    fn obstacle(&self, entry: &Entry) -> Result<Option<Held>, Refusal> {
        let Some((value, info)) = entry.document().zip(entry.info()) else {
            let may_be_absent = matches!(self, Self::None | Self::Absent);
            return if may_be_absent { Ok(None) } else { Err(no_entry(entry.key())) };
        };
        let is_met = match self {
            Self::None | Self::Present => true,
            Self::Absent => false,
            Self::Revision(id) => *id == revision::id(info),
        };
        Ok((!is_met).then(|| Held { value: value.clone(), info: info.clone() }))
    }
}

impl From<Record> for Held {
    fn from(Record { value, info, .. }: Record) -> Self {
        Self { value, info }
    }
}

pub fn no_entry(key: &str) -> Refusal {
    Refusal::not_found(format_args!("there is no entry {key:?}"))
}

pub fn parse_value(json: &str) -> Result<Document, Refusal> {
    Document::from_json(json).map_err(|error| Refusal::invalid(Code::ContentNotJson, error))
}

pub fn attributes_of(info: &KeyInfo) -> String {
    info.metadata().map_or_else(|| "{}".into(), |metadata| metadata.to_json())
}

pub fn within(mut query: VersionQuery, times: Bounds<playervault::Time>) -> VersionQuery {
    query = times.least.into_iter().fold(query, VersionQuery::since);
    times.most.into_iter().fold(query, VersionQuery::until)
}

pub async fn read(call: &Call, store: &Store, key: &str, at: At) -> Result<Held, Refusal> {
    call.read(store, key, at).await??.map(Held::from).ok_or_else(|| no_entry(key))
}

pub async fn write(
    call: &Call,
    store: &Store,
    key: &str,
    (value, labels): (Document, Labels),
    condition: Condition,
) -> Result<Written<KeyInfo>, Refusal> {
    if let Condition::None = condition {
        let draft = Draft::new(value).metadata(labels.attributes).user_ids(&labels.users);
        let version = store.write(key, draft).await?;
        return describe(store, key, Some(version)).await.map(Written::Done);
    }
    let set = move |entry: &mut Entry| Ok(labels.put_on(entry, value.clone())?);
    Ok(match change_if(call, store, key, condition, set).await? {
        (Written::Done(()), version) => Written::Done(describe(store, key, version).await?),
        (Written::Refused(held), _) => Written::Refused(held),
    })
}

pub async fn increment(
    call: &Call,
    store: &Store,
    key: &str,
    (by, labels): (i64, Labels),
    condition: Condition,
) -> Result<Written<Held>, Refusal> {
    let add = move |entry: &mut Entry| {
        let old = entry.get::<i64>().map_err(|error| match error.kind() {
            ErrorKind::WrongType => Refusal::invalid(Code::ExistingValueNotNumeric, error),
            _ => error.into(),
        })?;
        let code = if by < 0 { Code::IncrementValueTooSmall } else { Code::IncrementValueTooLarge };
        let sum = old.unwrap_or(0).checked_add(by);
        let sum = sum.ok_or_else(|| Refusal::invalid(code, "the sum does not fit in 64 bits"))?;
        let value = Document::encode(&sum)?;
        labels.put_on(entry, value.clone())?;
        Ok(value)
    };
    Ok(match change_if(call, store, key, condition, add).await? {
        (Written::Done(value), version) => {
            Written::Done(Held { value, info: describe(store, key, version).await? })
        }
        (Written::Refused(held), _) => Written::Refused(held),
    })
}

/// With an etag, only that version is removed.
pub async fn remove(
    call: &Call,
    store: &Store,
    key: &str,
    etag: Option<String>,
) -> Result<Written<()>, Refusal> {
    let remove = |entry: &mut Entry| {
        entry.remove();
        Ok(())
    };
    let condition = etag.map_or(Condition::Present, Condition::Revision);
    Ok(change_if(call, store, key, condition, remove).await?.0)
}

/// With the number of the version that it made.
async fn change_if<T: Send + 'static>(
    call: &Call,
    store: &Store,
    key: &str,
    condition: Condition,
    change: impl Fn(&mut Entry) -> Result<T, Refusal> + Send + 'static,
) -> Result<(Written<T>, Option<u64>), Refusal> {
    let caller = call.caller.clone();
    let done = store.transform(key, move |entry| {
        caller.charge_for(entry);
        match condition.obstacle(entry)? {
            Some(held) => Ok(Written::Refused(held.into())),
            None => change(entry).map(Written::Done),
        }
    });
    done.await.map(|done| (done.output, done.version))
}

/// The info of the version that was just written. It is the newest unless someone has come between.
async fn describe(store: &Store, key: &str, version: Option<u64>) -> Result<KeyInfo, Refusal> {
    let info = match (store.info(key).await, version) {
        (Ok(Some(info)), Some(version)) if info.version() == version => Some(info),
        (_, Some(version)) => {
            store.read(key, At::Version(version)).await.ok().flatten().map(|record| record.info)
        }
        (_, None) => None,
    };
    let message = "the change is saved, but its version could not be read back";
    info.ok_or_else(|| Refusal::internal(message))
}
