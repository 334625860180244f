//! The `filter` of a listing, and times.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use playervault::Time;

use crate::server::http::{Code, Query, Refusal};

/// Both ends are included.
pub struct Bounds<T> {
    pub least: Option<T>,
    pub most: Option<T>,
}

/// Reads `id.startsWith("prefix")`. Clients escape nothing, so the prefix is taken as it stands.
pub fn prefix(query: &Query) -> Result<&str, Refusal> {
    let Some(filter) = query.text("filter") else { return Ok("") };
    let prefix = filter.trim().strip_prefix("id.startsWith(\"");
    prefix.and_then(|rest| rest.strip_suffix("\")")).ok_or_else(|| {
        Refusal::invalid(Code::Unknown, "the filter must be id.startsWith(\"prefix\")")
    })
}

/// Reads `field >= A`, `field <= B`, or both with `&&` between them.
pub fn bounds<T>(
    query: &Query,
    field: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Bounds<T>, Refusal> {
    let mut bounds = Bounds { least: None, most: None };
    let mut take = |clause: &str| {
        let (operator, value) = clause.trim().strip_prefix(field)?.trim().split_at_checked(2)?;
        let bound = match operator {
            ">=" => &mut bounds.least,
            "<=" => &mut bounds.most,
            _ => return None,
        };
        bound.replace(parse(value.trim().trim_matches('"'))?).is_none().then_some(())
    };
    let mut clauses = query.text("filter").into_iter().flat_map(|filter| filter.split("&&"));
    match clauses.try_for_each(&mut take) {
        Some(()) => Ok(bounds),
        None => Err(Refusal::invalid(
            Code::Unknown,
            format_args!("the filter must be `{field} >= A`, `{field} <= B`, or both with &&"),
        )),
    }
}

/// RFC 3339. Without an offset it is UTC.
pub fn time(text: &str) -> Option<Time> {
    let in_utc = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
    let timestamp: Timestamp = text.parse().ok().or_else(in_utc)?;
    Some(Time::from_unix_micros(timestamp.as_microsecond()))
}
