//! The query parameters of operations.

use std::borrow::Cow;

use skerry_schema::model::Type;

use crate::catalog::{Endpoint, Handler};

/// A name and a type.
pub type Parameter = (Cow<'static, str>, &'static str);

const fn string(name: &'static str) -> Parameter {
    (Cow::Borrowed(name), "string")
}

const fn integer(name: &'static str) -> Parameter {
    (Cow::Borrowed(name), "integer")
}

const fn boolean(name: &'static str) -> Parameter {
    (Cow::Borrowed(name), "boolean")
}

pub const PRETTY: &[Parameter] = &[string("pretty")];
const SELECT: &[Parameter] = &[
    string("labelSelector"),
    string("fieldSelector"),
    integer("limit"),
    string("continue"),
    string("resourceVersion"),
    string("resourceVersionMatch"),
    integer("timeoutSeconds"),
];
const WATCH: &[Parameter] = &[boolean("watch"), boolean("allowWatchBookmarks"), boolean("sendInitialEvents")];
const WRITE: &[Parameter] = &[string("dryRun"), string("fieldManager"), string("fieldValidation")];
const FORCE: &[Parameter] = &[boolean("force")];
const DELETE: &[Parameter] =
    &[string("dryRun"), integer("gracePeriodSeconds"), boolean("orphanDependents"), string("propagationPolicy")];
const LOG: &[Parameter] = &[
    string("container"),
    boolean("follow"),
    integer("limitBytes"),
    boolean("previous"),
    integer("sinceSeconds"),
    string("sinceTime"),
    integer("tailLines"),
    boolean("timestamps"),
];
const RETIRED_READ: &[Parameter] = &[boolean("export"), boolean("exact")];
const RETIRED_SELECT: &[Parameter] = &[boolean("includeUninitialized")];

/// Those of the operation whose `x-kubernetes-action` is `action`.
pub fn of(endpoint: &Endpoint, action: &str) -> Vec<Parameter> {
    let is_retired = endpoint.wire.is_builtin && endpoint.served.version.deprecation.is_some();
    let retired = |parameters: &'static [Parameter]| if is_retired { parameters } else { &[] };
    match action {
        "connect" if endpoint.handler == Handler::Virt => Vec::new(),
        "connect" => options(endpoint),
        "get" if endpoint.handler == Handler::Log => LOG.to_vec(),
        "get" if !endpoint.is_subresource() => [PRETTY, retired(RETIRED_READ)].concat(),
        "list" | "watch" | "watchlist" => [PRETTY, SELECT, WATCH, retired(RETIRED_SELECT)].concat(),
        "post" | "put" => [PRETTY, WRITE].concat(),
        "patch" => [PRETTY, WRITE, FORCE].concat(),
        "delete" => [PRETTY, DELETE].concat(),
        "deletecollection" => [PRETTY, SELECT, DELETE, retired(RETIRED_SELECT)].concat(),
        _ => PRETTY.to_vec(),
    }
}

/// The fields of a kind such as `PodExecOptions`.
fn options(endpoint: &Endpoint) -> Vec<Parameter> {
    let Type::Struct(options) = endpoint.wire.schema.root() else { return Vec::new() };
    let fields = options.fields().iter().filter(|field| !matches!(&*field.name, "apiVersion" | "kind"));
    let kind = |ty: &Type| if matches!(ty, Type::Bool) { "boolean" } else { "string" };
    fields.map(|field| (field.name.to_string().into(), kind(&field.ty))).collect()
}
