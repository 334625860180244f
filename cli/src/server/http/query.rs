//! Query strings, as real clients write them: names and booleans in any case, and empty for "not given".

use std::str::FromStr;

use axum::http::StatusCode;
use percent_encoding::percent_decode_str;

use super::{Code, Refusal};

pub struct Query(Vec<(String, String)>);

impl Query {
    /// The usual parsers replace what is not UTF-8, which would make one key of many.
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let decode = |part: &str| match percent_decode_str(&part.replace('+', " ")).decode_utf8() {
            Ok(decoded) => Ok(decoded.into_owned()),
            Err(_) => Err(Refusal::new(StatusCode::BAD_REQUEST, "the query is not UTF-8")),
        };
        let given = text.split('&').filter_map(|pair| pair.split_once('='));
        let pairs = given.filter(|(_, value)| !value.is_empty());
        let decoded = pairs.map(|(name, value)| Ok((decode(name)?, decode(value)?)));
        decoded.collect::<Result<_, _>>().map(Self)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.pairs().find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub fn required(&self, name: &str, code: Code) -> Result<&str, Refusal> {
        self.text(name).ok_or_else(|| Refusal::invalid(code, format_args!("{name} is missing")))
    }

    pub fn flag(&self, name: &str) -> Result<bool, Refusal> {
        let flag = self.text(name).map_or(Ok(false), |text| text.to_ascii_lowercase().parse());
        flag.map_err(|_| must_be(name, "true or false"))
    }

    pub fn integer<T: FromStr>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let number = self.text(name).map(str::parse).transpose();
        number.map_err(|_| must_be(name, "a whole number within its range"))
    }
}

fn must_be(name: &str, what: &str) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, format_args!("{name} must be {what}"))
}
