//! OpenAPI v3: an index, and one document for each group and version.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use skerry_schema::openapi::Dialect;

use super::operations::{self, Content, Operation};
use super::{JSON, definitions, info, root, write_object};
use crate::catalog::{Catalog, GroupVersion};
use crate::wire::Document;

/// Clients revalidate each document by its ETag, so the index need not make them all to give their hashes.
pub fn index(catalog: &Catalog) -> Document {
    let roots =
        catalog.groups.iter().flat_map(|group| group.versions.iter().map(|served| root(&group.name, &served.version)));
    let paths: Map<_, _> =
        roots.map(|root| (root.clone(), json!({"serverRelativeURL": format!("/openapi/v3/{root}")}))).collect();
    Document::new(JSON, json!({"paths": paths}).to_string().into_bytes())
}

pub fn write(out: &mut dyn Write, group: &str, served: &GroupVersion) -> io::Result<()> {
    write!(out, r#"{{"openapi":"3.0.0","info":{},"paths":"#, info())?;
    write_object(out, operations::paths(group, served, describe))?;
    write!(out, r#","components":{{"schemas":"#)?;
    write_object(out, definitions::of(&[served], Dialect::V3))?;
    write!(out, "}}}}")
}

fn describe(operation: &Operation) -> Value {
    let content = |content: &Content| -> Value {
        let schema = content.shape.schema(Dialect::V3);
        content.media_types.iter().map(|media_type| (*media_type, json!({"schema": schema}))).collect()
    };
    let in_path = operation
        .path_parameters()
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
    let in_query =
        operation.query.iter().map(|(name, kind)| json!({"name": name, "in": "query", "schema": {"type": kind}}));
    let mut described = operation.identity.clone();
    described["parameters"] = in_path.chain(in_query).collect();
    for (code, description) in operation.outcomes() {
        described["responses"][code] = json!({"description": description, "content": content(&operation.response)});
    }
    if let Some(request) = &operation.request {
        described["requestBody"] = json!({"required": operation.needs_body(), "content": content(request)});
    }
    described
}
