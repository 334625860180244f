//! The ways in which an operator names a moment.

use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use playervault::Time;

use crate::output::note;

const FORMS: &str = "write 2027-01-02T14:30:00Z, a local \"2027-01-02 14:30\", or \"2h ago\"";

#[derive(Clone)]
pub struct Moment {
    text: String,
    timestamp: Timestamp,
}

impl Moment {
    /// The time, after saying on standard error how it was read.
    pub fn echoed(&self) -> Time {
        let Self { text, timestamp } = self;
        let local = timestamp.to_zoned_datetime(TimeZone::system());
        let local = local.strftime("%Y-%m-%d %H:%M:%S %:z");
        let warning = if *timestamp > Timestamp::now() { ", which is in the future" } else { "" };
        note(format_args!("Reading {text:?} as {timestamp} (local time {local}){warning}."));
        Time::from_unix_micros(timestamp.as_microsecond())
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(Self { text: text.into(), timestamp: parse(text.trim())? })
    }
}

fn parse(text: &str) -> Result<Timestamp, String> {
    if let Ok(timestamp) = text.parse() {
        return Ok(timestamp);
    }
    if text.ends_with("ago") {
        let span: Span = text.parse().map_err(|_| FORMS)?;
        let then = Timestamp::now().to_zoned_datetime(TimeZone::system()).checked_add(span);
        return Ok(then.map_err(|_| "that is too long ago")?.timestamp());
    }
    // The parser would pass over a zone in brackets, and the time would be taken as local.
    let local: DateTime = text.parse().ok().filter(|_| !text.contains('[')).ok_or(FORMS)?;
    let zone = TimeZone::try_system()
        .map_err(|_| "the local time zone is unknown; add an offset, such as Z or +01:00")?;
    zone.to_ambiguous_timestamp(local).unambiguous().map_err(|_| {
        "the clocks changed then, so this local time is ambiguous or was skipped; \
         add an offset, such as +01:00"
            .into()
    })
}
