//! Scores and amounts, as clients write them.

use serde_json::value::RawValue;

use crate::server::http::{Code, Refusal};

/// Up to here a float holds every integer.
const EXACT_FLOATS: f64 = (1u64 << 53) as f64;

/// Also as `5.0`, `5e3` or `"5"`, which is how some languages write one. Nothing is rounded.
pub fn integer(field: &str, json: &RawValue) -> Result<i64, Refusal> {
    let text = json.get().trim_matches('"');
    let is_exact = |float: &f64| float.abs() < EXACT_FLOATS && is_whole(text);
    let from_float = || text.parse().ok().filter(is_exact).map(|float| float as i64);
    text.parse().ok().or_else(from_float).ok_or_else(|| {
        Refusal::invalid(Code::Unknown, format_args!("{field} must be a signed 64-bit integer"))
    })
}

/// By its digits, as a float may have lost the fraction.
fn is_whole(number: &str) -> bool {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = whole.bytes().chain(fraction.bytes()).filter(u8::is_ascii_digit);
    let Some(zeros) = digits.rev().position(|digit| digit != b'0') else { return true };
    exponent.parse::<i64>().is_ok_and(|exponent| exponent >= fraction.len() as i64 - zeros as i64)
}
