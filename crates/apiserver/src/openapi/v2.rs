//! OpenAPI v2: one document about everything.

use std::io::{self, Write};

use serde_json::{Value, json};
use skerry_schema::openapi::Dialect;

use super::operations::{self, Operation};
use super::{definitions, info, protobuf, write_object};
use crate::catalog::Catalog;

const VERSION: &str = "2.0";

pub fn write_json(out: &mut dyn Write, catalog: &Catalog) -> io::Result<()> {
    write!(out, r#"{{"swagger":"{VERSION}","info":{},"paths":"#, info())?;
    write_object(out, paths(catalog))?;
    write!(out, r#","definitions":"#)?;
    write_object(out, all_definitions(catalog))?;
    write!(out, "}}")
}

pub fn write_protobuf(out: &mut dyn Write, catalog: &Catalog) -> io::Result<()> {
    out.write_all(&protobuf::header(VERSION, &info()))?;
    paths(catalog).try_for_each(|(name, item)| out.write_all(&protobuf::path(&name, &item)))?;
    all_definitions(catalog).try_for_each(|(name, schema)| out.write_all(&protobuf::definition(&name, &schema)))
}

fn paths(catalog: &Catalog) -> impl Iterator<Item = (String, Value)> {
    let groups = catalog.groups.iter();
    groups.flat_map(|group| group.versions.iter().flat_map(|served| operations::paths(&group.name, served, describe)))
}

fn all_definitions(catalog: &Catalog) -> impl Iterator<Item = (String, Value)> {
    let served: Vec<_> = catalog.groups.iter().flat_map(|group| &group.versions).collect();
    definitions::of(&served, Dialect::V2)
}

fn describe(operation: &Operation) -> Value {
    let mut described = operation.identity.clone();
    let in_path =
        operation.path_parameters().map(|name| json!({"name": name, "in": "path", "required": true, "type": "string"}));
    let in_query = operation.query.iter().map(|(name, kind)| json!({"name": name, "in": "query", "type": kind}));
    let in_body = operation.request.iter().map(|request| {
        let schema = request.shape.schema(Dialect::V2);
        json!({"name": "body", "in": "body", "required": operation.needs_body(), "schema": schema})
    });
    described["parameters"] = in_path.chain(in_query).chain(in_body).collect();
    if let Some(request) = &operation.request {
        described["consumes"] = json!(request.media_types);
    }
    described["produces"] = json!(operation.response.media_types);
    let schema = operation.response.shape.schema(Dialect::V2);
    for (code, description) in operation.outcomes() {
        described["responses"][code] = json!({"description": description, "schema": schema});
    }
    described
}
