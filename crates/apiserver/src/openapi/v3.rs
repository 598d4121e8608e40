//! OpenAPI v3: an index, and one document for each group and version.

use serde_json::{Map, Value, json};
use skerry_schema::openapi::definitions;

use super::operations::{self, Operation};
use super::root;
use crate::KUBERNETES_VERSION;
use crate::catalog::{Catalog, GroupVersion};
use crate::wire::Document;

/// Clients revalidate each document by its ETag, so the index need not make them all to give their hashes.
pub fn index(catalog: &Catalog) -> Document {
    let roots =
        catalog.groups.iter().flat_map(|group| group.versions.iter().map(|served| root(&group.name, &served.version)));
    let paths: Map<_, _> =
        roots.map(|root| (root.clone(), json!({"serverRelativeURL": format!("/openapi/v3/{root}")}))).collect();
    Document::new("application/json", json!({"paths": paths}).to_string().into_bytes())
}

pub fn document(group: &str, served: &GroupVersion) -> Document {
    let (root, mut paths, mut schemas) = (root(group, &served.version), json!({}), Vec::new());
    for endpoint in served.endpoints.values() {
        schemas.extend(operations::schemas(endpoint));
        for operation in operations::of(&root, endpoint) {
            paths[&operation.path][operation.method] = describe(&operation);
        }
    }
    let mut document = json!({"openapi": "3.0.0", "info": {"title": "Skerry", "version": KUBERNETES_VERSION}});
    document["paths"] = paths;
    document["components"]["schemas"] = definitions(&schemas).into();
    Document::new("application/json", document.to_string().into_bytes())
}

fn describe(operation: &Operation) -> Value {
    let content = |media_types: &[&str], definition: &Option<String>| -> Value {
        let schema =
            definition.as_ref().map_or(json!({}), |name| json!({"$ref": format!("#/components/schemas/{name}")}));
        media_types.iter().map(|media_type| (*media_type, json!({"schema": schema}))).collect()
    };
    let in_path = operation
        .path_parameters()
        .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
    let in_query =
        operation.query.iter().map(|(name, kind)| json!({"name": name, "in": "query", "schema": {"type": kind}}));
    let mut described = operation.identity.clone();
    described["parameters"] = in_path.chain(in_query).collect();
    described["responses"][operation.code] =
        json!({"description": "OK", "content": content(&operation.produces, &operation.response)});
    if !operation.consumes.is_empty() {
        described["requestBody"] =
            json!({"required": true, "content": content(&operation.consumes, &operation.request)});
    }
    described
}
