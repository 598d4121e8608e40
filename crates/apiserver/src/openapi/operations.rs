//! The operations of an endpoint, in terms that both versions of OpenAPI can express.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use skerry_schema::openapi::Dialect;

use super::parameters::{self, Parameter};
use super::{JSON, definitions, root};
use crate::catalog::{Endpoint, GroupVersion, Handler, WireKind};
use crate::verbs::Patch;
use crate::wire::Encoding;

/// Posting one of these to a subresource is answered with a Status.
const COMMANDS: [&str; 3] = ["Binding", "DeploymentRollback", "Eviction"];

pub struct Operation {
    path: String,
    method: &'static str,
    pub query: Vec<Parameter>,
    pub request: Option<Content>,
    pub response: Content,
    /// The fields that are the same in both versions.
    pub identity: Value,
}

pub struct Content {
    pub media_types: Vec<&'static str>,
    pub shape: Shape,
}

pub enum Shape {
    Definition(String),
    Text,
    Any,
}

impl Shape {
    fn meta(kind: &str) -> Self {
        Self::Definition(WireKind::meta(kind).schema.definition_name().to_owned())
    }

    pub fn schema(&self, dialect: Dialect) -> Value {
        match self {
            Self::Definition(name) => dialect.reference(name),
            Self::Text => json!({"type": "string"}),
            Self::Any => json!({}),
        }
    }
}

impl Operation {
    /// The names of the `{parameters}` in the path.
    pub fn path_parameters(&self) -> impl Iterator<Item = &str> {
        self.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
    }

    pub fn needs_body(&self) -> bool {
        self.method != "delete"
    }

    /// The status codes of success, with their descriptions.
    pub fn outcomes(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let other = match self.method {
            "post" | "put" | "patch" if self.request.is_some() => Some(("201", "Created")),
            "delete" => Some(("202", "Accepted")),
            _ => None,
        };
        [("200", "OK")].into_iter().chain(other)
    }
}

/// The paths of a group's version, each with its operations as `describe` spells them.
pub fn paths(
    group: &str,
    served: &GroupVersion,
    describe: fn(&Operation) -> Value,
) -> impl Iterator<Item = (String, Value)> {
    let api = Api::new(group, &served.version);
    let discovery = vec![api.discovery()];
    let batches = [discovery].into_iter().chain(served.endpoints.values().map(move |endpoint| api.of(endpoint)));
    batches.flat_map(move |operations| {
        let mut paths = Map::new();
        for operation in operations {
            paths.entry(&operation.path).or_insert(Value::Null)[operation.method] = describe(&operation);
        }
        paths
    })
}

/// A group's version, as operations name it. Generated clients take their methods' names from these.
struct Api {
    /// `/apis/apps/v1`.
    root: String,
    /// `AppsV1`.
    title: String,
    /// `apps_v1`.
    tag: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Object,
    Collection,
    AllNamespaces,
}

impl Api {
    fn new(group: &str, version: &str) -> Self {
        let short = if group.is_empty() { "core" } else { group.strip_suffix(".k8s.io").unwrap_or(group) };
        let tag = format!("{}_{version}", short.replace(['.', '-'], "_"));
        Self { root: format!("/{}", root(group, version)), title: camel_case(&tag), tag }
    }

    fn discovery(&self) -> Operation {
        Operation {
            path: format!("{}/", self.root),
            method: "get",
            query: parameters::PRETTY.to_vec(),
            request: None,
            response: Content { media_types: media_types(false), shape: Shape::meta("APIResourceList") },
            identity: json!({"operationId": format!("get{}APIResources", self.title), "tags": [self.tag]}),
        }
    }

    fn of(&self, endpoint: &Endpoint) -> Vec<Operation> {
        let reaches = |verb| match verb {
            _ if endpoint.is_subresource() => &[Reach::Object][..],
            "list" => &[Reach::Collection, Reach::AllNamespaces],
            "watch" => &[Reach::Object, Reach::Collection, Reach::AllNamespaces],
            "create" | "deletecollection" => &[Reach::Collection],
            _ => &[Reach::Object],
        };
        let all = endpoint.verbs.iter().flat_map(|verb| reaches(*verb).iter().map(move |reach| (*verb, *reach)));
        let all = all.filter(|(_, reach)| endpoint.namespaced || *reach != Reach::AllNamespaces);
        all.filter_map(|(verb, reach)| self.operation(endpoint, verb, reach)).collect()
    }

    fn operation(&self, endpoint: &Endpoint, verb: &str, reach: Reach) -> Option<Operation> {
        let (method, action, opening, infix) = match verb {
            "get" => ("get", "get", "read", ""),
            "list" => ("get", "list", "list", ""),
            "watch" => ("get", if reach == Reach::Object { "watch" } else { "watchlist" }, "watch", ""),
            "create" => ("post", "post", "create", ""),
            "update" => ("put", "put", "replace", ""),
            "patch" => ("patch", "patch", "patch", ""),
            "delete" => ("delete", "delete", "delete", ""),
            "deletecollection" => ("delete", "deletecollection", "delete", "Collection"),
            _ => return None,
        };
        let (action, opening, infix) = if is_connection(endpoint) || endpoint.handler == Handler::Virt {
            ("connect", "connect", method)
        } else {
            (action, opening, infix)
        };
        let (plural, subresource) = endpoint.name.split_once('/').unwrap_or((&endpoint.name, ""));
        let only = |condition: bool, text: &'static str| if condition { text } else { "" };
        let in_namespace = endpoint.namespaced && reach != Reach::AllNamespaces;
        let path = [
            &self.root,
            only(verb == "watch", "watch"),
            only(in_namespace, "namespaces/{namespace}"),
            plural,
            only(reach == Reach::Object, "{name}"),
            subresource,
        ];
        let id = [
            &self.title,
            infix,
            only(in_namespace, "Namespaced"),
            &endpoint.served.resource.kind,
            subresource,
            only(action == "watchlist", "List"),
            only(reach == Reach::AllNamespaces, "ForAllNamespaces"),
        ];
        let wire = &endpoint.wire;
        Some(Operation {
            path: path.iter().filter(|part| !part.is_empty()).join("/"),
            method,
            query: parameters::of(endpoint, action),
            request: request(endpoint, action),
            response: response(endpoint, action),
            identity: json!({
                "operationId": format!("{opening}{}", camel_case(&id.join("_"))),
                "tags": [self.tag],
                "x-kubernetes-action": action,
                "x-kubernetes-group-version-kind": {"group": wire.group, "version": wire.version, "kind": wire.kind},
            }),
        })
    }
}

/// Whether the endpoint opens a stream, as `pods/exec` does. Its kind then lists its query parameters.
fn is_connection(endpoint: &Endpoint) -> bool {
    endpoint.wire.is_builtin && endpoint.wire.kind.ends_with("Options")
}

fn request(endpoint: &Endpoint, action: &str) -> Option<Content> {
    let encodings = media_types(endpoint.wire.has_protobuf());
    let (media_types, shape) = match action {
        "post" | "put" => (encodings, Shape::Definition(definitions::name(endpoint))),
        "patch" => (Patch::media_types(endpoint.served.wire.is_builtin).to_vec(), Shape::Any),
        "delete" | "deletecollection" => (encodings, Shape::meta("DeleteOptions")),
        _ => return None,
    };
    Some(Content { media_types, shape })
}

fn response(endpoint: &Endpoint, action: &str) -> Content {
    let has_protobuf = endpoint.wire.has_protobuf();
    let list = || definitions::list_name(endpoint).map_or(Shape::Any, Shape::Definition);
    let streams = ["application/json;stream=watch", "application/vnd.kubernetes.protobuf;stream=watch"];
    let streams = &streams[..if has_protobuf { 2 } else { 1 }];
    let encodings = media_types(has_protobuf);
    let (media_types, shape) = match action {
        "connect" => (vec!["*/*"], Shape::Text),
        "get" if endpoint.handler == Handler::Log => (vec!["text/plain"], Shape::Text),
        "list" => ([&encodings, streams].concat(), list()),
        "watch" | "watchlist" => ([&[JSON], streams].concat(), Shape::meta("WatchEvent")),
        "deletecollection" => (encodings, list()),
        "delete" if !endpoint.served.strategy().traits().returns_deleted_object => (encodings, Shape::meta("Status")),
        "post" if has_protobuf && COMMANDS.contains(&&*endpoint.wire.kind) => (encodings, Shape::meta("Status")),
        _ => (encodings, Shape::Definition(definitions::name(endpoint))),
    };
    Content { media_types, shape }
}

fn media_types(has_protobuf: bool) -> Vec<&'static str> {
    Encoding::available(has_protobuf).iter().map(|encoding| encoding.media_type()).collect()
}

fn camel_case(words: &str) -> String {
    let capitalized = words.split('_').flat_map(|word| {
        let mut letters = word.chars();
        letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters)
    });
    capitalized.collect()
}
