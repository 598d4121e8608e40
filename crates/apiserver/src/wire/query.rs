//! Query parameters.

use std::str::FromStr;

use crate::error::{ApiError, Result};

#[derive(Clone, Default)]
pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(query: Option<&str>) -> Self {
        Self(form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect())
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The parameter, unless it is absent or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next().filter(|value| !value.is_empty())
    }

    /// As upstream, every value but `false` and `0` is true.
    pub fn boolean(&self, name: &str) -> Option<bool> {
        self.all(name).next().map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.boolean(name) == Some(true)
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let invalid =
            |text: &str| ApiError::bad_request(format!("invalid {name} {text:?}: not a whole number in range"));
        self.get(name).map(|text| text.parse().map_err(|_| invalid(text))).transpose()
    }
}
