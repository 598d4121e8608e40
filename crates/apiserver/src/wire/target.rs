//! What a resource path asks for.

use http::Method;
use percent_encoding::percent_decode_str;
use skerry_schema::selector::FieldSelector;

use super::Query;
use crate::error::{ApiError, Result};

/// Absent parts are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Target {
    pub verb: &'static str,
    pub group: String,
    pub version: String,
    pub namespace: String,
    pub plural: String,
    pub name: String,
    pub subresource: String,
    /// What follows the subresource in the path, not decoded.
    pub rest: String,
}

impl Target {
    /// `None` for a path that names no resource, such as a discovery document.
    pub fn parse(method: &Method, path: &str, query: &Query) -> Result<Option<Self>> {
        let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
        let (group, version, rest) = match segments.as_slice() {
            ["api", version, rest @ ..] if !rest.is_empty() => ("", *version, rest),
            ["apis", group, version, rest @ ..] if !rest.is_empty() && !group.is_empty() => (*group, *version, rest),
            _ => return Ok(None),
        };
        let (is_watch_path, rest) = match rest {
            ["watch", rest @ ..] if !rest.is_empty() => (true, rest),
            _ => (false, rest),
        };
        let (namespace, rest) = match rest {
            // A namespace lies in itself, so that a role in it can allow reading it.
            ["namespaces", name] | ["namespaces", name, "status" | "finalize"] if group.is_empty() => (*name, rest),
            ["namespaces", name, rest @ ..] if !rest.is_empty() => (*name, rest),
            _ => ("", rest),
        };
        let part = |index: usize| segment(rest.get(index).copied().unwrap_or_default());
        let mut target = Self {
            verb: "",
            group: segment(group)?,
            version: segment(version)?,
            namespace: segment(namespace)?,
            plural: part(0)?,
            name: part(1)?,
            subresource: part(2)?,
            rest: rest.get(3..).unwrap_or_default().join("/"),
        };
        target.verb =
            verb(method, !target.name.is_empty(), is_watch_path, query).ok_or_else(ApiError::method_not_allowed)?;
        if target.name.is_empty() && matches!(target.verb, "list" | "watch") {
            target.name = selected_name(query).unwrap_or_default();
        }
        Ok(Some(target))
    }

    /// The name of the endpoint in discovery.
    pub fn endpoint(&self) -> String {
        if self.subresource.is_empty() { self.plural.clone() } else { format!("{}/{}", self.plural, self.subresource) }
    }
}

fn verb(method: &Method, is_named: bool, is_watch_path: bool, query: &Query) -> Option<&'static str> {
    Some(match (method, is_named) {
        (&Method::GET, _) if is_watch_path => "watch",
        _ if is_watch_path => return None,
        (&Method::GET | &Method::HEAD, true) => "get",
        (&Method::GET, false) if query.flag("watch") => "watch",
        (&Method::GET | &Method::HEAD, false) => "list",
        (&Method::POST, _) => "create",
        (&Method::PUT, true) => "update",
        (&Method::PATCH, true) => "patch",
        (&Method::DELETE, true) => "delete",
        (&Method::DELETE, false) => "deletecollection",
        _ => return None,
    })
}

/// A list of one name counts as a request for that name, so that a role can allow just that.
fn selected_name(query: &Query) -> Option<String> {
    let selector = FieldSelector::parse(query.get("fieldSelector")?).ok()?;
    let by_name = selector.requirements().iter().find(|wanted| wanted.field == "metadata.name" && !wanted.negated)?;
    (!by_name.value.contains('/')).then(|| by_name.value.to_string())
}

fn segment(encoded: &str) -> Result<String> {
    match percent_decode_str(encoded).decode_utf8() {
        Ok(text) if !text.contains('/') => Ok(text.into_owned()),
        _ => Err(ApiError::bad_request(format!("the path segment {encoded:?} must be UTF-8 and may not contain '/'"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_name_their_targets() {
        for (method, uri, wanted) in [
            ("GET", "/api/v1/pods", "list||pods||"),
            ("GET", "/api/v1/namespaces/a/pods/?watch=True", "watch|a|pods||"),
            ("GET", "/api/v1/namespaces/a/pods?fieldSelector=metadata.name%3Db", "list|a|pods|b|"),
            ("GET", "/apis/g/v1/watch/namespaces/a/things/b", "watch|a|things|b|"),
            ("GET", "/api/v1/namespaces/a", "get|a|namespaces|a|"),
            ("PUT", "/api/v1/namespaces/a/finalize", "update|a|namespaces|a|finalize"),
            ("PATCH", "/apis/g/v1/roles/system%3Ax/status", "patch||roles|system:x|status"),
            ("DELETE", "/api/v1/namespaces/a/pods", "deletecollection|a|pods||"),
            ("GET", "/api/v1/secrets/a%2Fb", "400"),
            ("DELETE", "/api/v1/watch/pods", "405"),
            ("GET", "/apis/apps/v1/", "none"),
        ] {
            let uri: http::Uri = uri.parse().unwrap();
            let found = match Target::parse(&method.parse().unwrap(), uri.path(), &Query::parse(uri.query())) {
                Ok(Some(t)) => [t.verb, &t.namespace, &t.plural, &t.name, &t.subresource].join("|"),
                Ok(None) => "none".into(),
                Err(error) => error.code.as_str().into(),
            };
            assert_eq!(found, wanted, "{method} {uri}");
        }
    }
}
