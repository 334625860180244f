//! Query strings, as real clients write them: names and booleans in any case, and empty for "not given".

use std::ops::Range;
use std::str::FromStr;

use axum::http::StatusCode;
use percent_encoding::percent_decode_str;

use super::{Code, Refusal};

pub struct Query {
    /// All names and values, decoded.
    text: String,
    pairs: Vec<(Range<usize>, Range<usize>)>,
}

impl Query {
    /// The usual parsers replace what is not UTF-8, which would make one key of many.
    pub fn parse(query: &str) -> Result<Self, Refusal> {
        let mut text = String::with_capacity(query.len());
        let mut decode = |part: &str| {
            let start = text.len();
            for word in part.split_inclusive('+') {
                let letters = word.strip_suffix('+');
                let decoded = percent_decode_str(letters.unwrap_or(word)).decode_utf8();
                text += &decoded.map_err(|_| must_be("the query", "UTF-8"))?;
                text.extend(letters.map(|_| ' '));
            }
            Ok::<_, Refusal>(start..text.len())
        };
        let given = query.split('&').filter_map(|pair| pair.split_once('='));
        let pairs = given.filter(|(_, value)| !value.is_empty());
        let pairs = pairs.map(|(name, value)| Ok((decode(name)?, decode(value)?)));
        Ok(Self { pairs: pairs.collect::<Result<_, Refusal>>()?, text })
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        let part = |range: &Range<usize>| &self.text[range.clone()];
        self.pairs.iter().map(move |(name, value)| (part(name), part(value)))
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
