//! Media types: what a body is, and what a client accepts.

use http::{HeaderMap, header};

use crate::error::{ApiError, Result};

pub const JSON_PATCH: &str = "application/json-patch+json";
pub const MERGE_PATCH: &str = "application/merge-patch+json";
pub const STRATEGIC_PATCH: &str = "application/strategic-merge-patch+json";
pub const APPLY_PATCH: &str = "application/apply-patch+yaml";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    Yaml,
    Protobuf,
}

impl Encoding {
    /// Those that a kind can travel in.
    pub fn available(has_protobuf: bool) -> &'static [Self] {
        if has_protobuf { &[Self::Json, Self::Yaml, Self::Protobuf] } else { &[Self::Json, Self::Yaml] }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Yaml => "application/yaml",
            Self::Protobuf => "application/vnd.kubernetes.protobuf",
        }
    }

    /// The encoding of a request's body. One that names none is JSON.
    pub fn of_body(headers: &HeaderMap, has_protobuf: bool) -> Result<Self> {
        let (given, available) = (content_type(headers), Self::available(has_protobuf));
        let found =
            available.iter().find(|encoding| given.is_empty() || given.eq_ignore_ascii_case(encoding.media_type()));
        found.copied().ok_or_else(|| {
            let accepted: Vec<_> = available.iter().map(|encoding| encoding.media_type()).collect();
            ApiError::unsupported_media_type(given, &accepted)
        })
    }
}

/// The type of a request's body, without its parameters.
pub fn content_type(headers: &HeaderMap) -> &str {
    let value = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    value.split(';').next().unwrap_or_default().trim()
}

/// One clause of an `Accept` header.
#[derive(Clone, Copy, Debug)]
pub struct Accepted<'a> {
    pub media_type: &'a str,
    parameters: &'a str,
}

impl<'a> Accepted<'a> {
    pub fn parameter(&self, name: &str) -> Option<&'a str> {
        let pairs = self.parameters.split(';').filter_map(|pair| pair.split_once('='));
        pairs.filter(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().trim_matches('"')).next()
    }

    pub fn encoding(&self) -> Option<Encoding> {
        match self.media_type {
            "" | "*/*" | "application/*" => Some(Encoding::Json),
            given => Encoding::available(true).iter().copied().find(|known| known.media_type() == given),
        }
    }

    fn quality(&self) -> f32 {
        self.parameter("q").and_then(|quality| quality.parse().ok()).unwrap_or(1.0)
    }
}

/// What the client accepts, best first. Without a header, that is anything.
pub fn accepted(headers: &HeaderMap) -> Vec<Accepted<'_>> {
    clauses(headers, header::ACCEPT)
}

pub fn accepts_gzip(headers: &HeaderMap) -> bool {
    clauses(headers, header::ACCEPT_ENCODING).iter().any(|clause| clause.media_type.eq_ignore_ascii_case("gzip"))
}

fn clauses(headers: &HeaderMap, name: header::HeaderName) -> Vec<Accepted<'_>> {
    let header = headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let clauses = header.split(',').map(|clause| clause.split_once(';').unwrap_or((clause, "")));
    let mut clauses: Vec<_> =
        clauses.map(|(media_type, parameters)| Accepted { media_type: media_type.trim(), parameters }).collect();
    clauses.retain(|clause| clause.quality() > 0.0);
    clauses.sort_by(|a, b| {
        let is_wildcard = |clause: &Accepted<'_>| clause.media_type.ends_with('*');
        b.quality().total_cmp(&a.quality()).then(is_wildcard(a).cmp(&is_wildcard(b)))
    });
    clauses
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_clause_comes_first() {
        for (accept, wanted) in [
            ("", Some(Encoding::Json)),
            ("application/vnd.kubernetes.protobuf, application/json", Some(Encoding::Protobuf)),
            ("*/*, application/yaml", Some(Encoding::Yaml)),
            ("application/yaml;q=0.5, application/json; as=Table", Some(Encoding::Json)),
            ("text/html, application/json;q=0", None),
        ] {
            let headers = HeaderMap::from_iter([(header::ACCEPT, accept.parse().unwrap())]);
            assert_eq!(accepted(&headers).iter().find_map(Accepted::encoding), wanted, "{accept}");
        }
    }
}
