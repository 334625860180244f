//! A version's id, which is also its etag.
//!
//! It has the shape of Roblox's: when the key was made, the version's number, and its time. The number alone
//! would match again after an erasure, when a key starts from 1.

use playervault::{At, ErrorKind, KeyInfo, Record, Store, Time};

use super::call::Call;
use crate::server::http::{Code, Refusal};

/// From the year 1 to 1970, in the 100 ns ticks of .NET.
const TICKS_BEFORE_1970: i64 = 621_355_968_000_000_000;

/// rblx-open-cloud looks for exactly these words.
pub const INVALID: &str = "Invalid version id.";

pub fn id(info: &KeyInfo) -> String {
    let ticks =
        |time: Time| time.unix_micros().saturating_mul(10).saturating_add(TICKS_BEFORE_1970);
    let (created, updated) = (ticks(info.created()), ticks(info.updated()));
    format!("{created:016X}.{:010X}.{updated:016X}.01", info.version())
}

/// The version with this id, or with this number as the tool shows it. `None` if the key has no such
/// version, and `Some(None)` for a removal.
pub async fn read(
    call: &Call,
    store: &Store,
    key: &str,
    wanted: &str,
) -> Result<Option<Option<Record>>, Refusal> {
    let plain = wanted.parse().ok();
    let in_an_id = || u64::from_str_radix(wanted.split('.').nth(1)?, 16).ok();
    let number = plain.or_else(in_an_id);
    let number = number.ok_or_else(|| Refusal::invalid(Code::InvalidVersionId, INVALID))?;
    match call.read(store, key, At::Version(number)).await? {
        Ok(Some(record)) if plain.is_none() && id(&record.info) != wanted => Ok(None),
        Ok(record) => Ok(Some(record)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
    }
}
