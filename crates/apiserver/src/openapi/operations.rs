//! The operations of an endpoint, in terms that both versions of OpenAPI can express.

use serde_json::{Value, json};
use skerry_schema::Schema;

use crate::catalog::{Endpoint, Handler};
use crate::verbs::Patch;
use crate::wire::Encoding;

/// A query parameter and its type.
type Parameter = (&'static str, &'static str);

const SELECT: &[Parameter] = &[
    ("labelSelector", "string"),
    ("fieldSelector", "string"),
    ("limit", "integer"),
    ("continue", "string"),
    ("resourceVersion", "string"),
    ("resourceVersionMatch", "string"),
    ("timeoutSeconds", "integer"),
];
const WATCH: &[Parameter] =
    &[("watch", "boolean"), ("allowWatchBookmarks", "boolean"), ("sendInitialEvents", "boolean")];
const WRITE: &[Parameter] = &[("dryRun", "string"), ("fieldManager", "string"), ("fieldValidation", "string")];
const DELETE: &[Parameter] = &[
    ("dryRun", "string"),
    ("gracePeriodSeconds", "integer"),
    ("orphanDependents", "boolean"),
    ("propagationPolicy", "string"),
];

pub struct Operation {
    pub path: String,
    pub method: &'static str,
    pub query: Vec<Parameter>,
    /// The media types of the request's body, if it has one.
    pub consumes: Vec<&'static str>,
    pub produces: Vec<&'static str>,
    /// The names of the definitions of the request's body and of the answer, where they have one.
    pub request: Option<String>,
    pub response: Option<String>,
    pub code: &'static str,
    /// The fields that are the same in both versions.
    pub identity: Value,
}

impl Operation {
    /// The names of the `{parameters}` in the path.
    pub fn path_parameters(&self) -> impl Iterator<Item = &str> {
        self.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
    }
}

/// The schemas that the operations of `endpoint` refer to.
pub fn schemas(endpoint: &Endpoint) -> Vec<Schema> {
    [endpoint.wire.schema.clone()].into_iter().chain(list_schema(endpoint)).collect()
}

fn list_schema(endpoint: &Endpoint) -> Option<Schema> {
    let (wire, list_kind) = (&endpoint.wire, &endpoint.served.resource.list_kind);
    Schema::builtin(&wire.group, &wire.version, list_kind).filter(|_| endpoint.verbs.contains(&"list"))
}

pub fn of(root: &str, endpoint: &Endpoint) -> Vec<Operation> {
    let scope = if endpoint.namespaced { "/namespaces/{namespace}" } else { "" };
    let (collection, object) = match endpoint.name.split_once('/') {
        None => (format!("/{root}{scope}/{}", endpoint.name), format!("/{root}{scope}/{}/{{name}}", endpoint.name)),
        Some((plural, subresource)) => {
            [(); 2].map(|()| format!("/{root}{scope}/{plural}/{{name}}/{subresource}")).into()
        }
    };
    let mut operations: Vec<_> =
        endpoint.verbs.iter().filter_map(|verb| operation(endpoint, verb, &collection, &object)).collect();
    if endpoint.namespaced && endpoint.verbs.contains(&"list") {
        operations.extend(operation(endpoint, "list", &format!("/{root}/{}", endpoint.name), &object));
    }
    operations
}

fn operation(endpoint: &Endpoint, verb: &str, collection: &str, object: &str) -> Option<Operation> {
    let wire = &endpoint.wire;
    let own = Some(wire.schema.definition_name().to_owned());
    let list = list_schema(endpoint).map(|schema| schema.definition_name().to_owned());
    let encodings: Vec<_> = Encoding::available(wire.is_builtin).iter().map(|encoding| encoding.media_type()).collect();
    let (path, method, action, query, request, response) = match verb {
        "get" if endpoint.handler == Handler::Log => (object, "get", "get", vec![("container", "string")], None, None),
        "get" => (object, "get", "get", Vec::new(), None, own),
        "list" => (collection, "get", "list", [SELECT, WATCH].concat(), None, list),
        "create" => (collection, "post", "post", WRITE.to_vec(), own.clone(), own),
        "update" => (object, "put", "put", WRITE.to_vec(), own.clone(), own),
        "patch" => (object, "patch", "patch", [WRITE, &[("force", "boolean")]].concat(), None, own),
        "delete" => (object, "delete", "delete", DELETE.to_vec(), None, None),
        "deletecollection" => (collection, "delete", "deletecollection", [SELECT, DELETE].concat(), None, list),
        _ => return None,
    };
    let consumes = match method {
        "patch" => Patch::media_types(wire.is_builtin).to_vec(),
        "post" | "put" => encodings.clone(),
        _ => Vec::new(),
    };
    let identity = json!({
        "operationId": path.split(|c: char| !c.is_ascii_alphanumeric()).fold(verb.to_owned(), append_capitalized),
        "x-kubernetes-action": action,
        "x-kubernetes-group-version-kind": {"group": wire.group, "version": wire.version, "kind": wire.kind},
    });
    let code = if method == "post" { "201" } else { "200" };
    Some(Operation {
        path: path.to_owned(),
        method,
        query,
        consumes,
        produces: encodings,
        request,
        response,
        code,
        identity,
    })
}

fn append_capitalized(mut name: String, word: &str) -> String {
    let mut letters = word.chars();
    name.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
    name
}
