//! OpenAPI documents, each made when it is first asked for.

mod operations;
mod v3;

use http::HeaderMap;

use crate::catalog::Catalog;
use crate::wire::Document;

pub fn document(catalog: &Catalog, path: &[&str], _headers: &HeaderMap) -> Option<Document> {
    let (group, version) = match path {
        ["v3"] => return Some(v3::index(catalog)),
        ["v3", "api", version] => ("", version),
        ["v3", "apis", group, version] => (*group, version),
        _ => return None,
    };
    let served = catalog.group_version(group, version)?;
    Some(served.openapi.get_or_init(|| v3::document(group, served)).clone())
}

/// `api/v1`, or `apis/apps/v1`.
fn root(group: &str, version: &str) -> String {
    if group.is_empty() { format!("api/{version}") } else { format!("apis/{group}/{version}") }
}
