//! The definitions that the operations of a document refer to.

use serde_json::Value;
use skerry_descriptions::Descriptions;
use skerry_schema::Schema;
use skerry_schema::model::Type;
use skerry_schema::openapi::{Definitions, Dialect};

use super::custom;
use crate::catalog::{Endpoint, GroupVersion, WireKind};

/// Every document may refer to these kinds of `meta.k8s.io`.
const META_KINDS: [&str; 4] = ["APIResourceList", "DeleteOptions", "Status", "WatchEvent"];

pub fn of<'a>(served: &[&'a GroupVersion], dialect: Dialect) -> impl Iterator<Item = (String, Value)> + use<'a> {
    let endpoints = served.iter().flat_map(|served| served.endpoints.values());
    let (builtin, custom): (Vec<_>, Vec<_>) = endpoints.partition(|endpoint| endpoint.wire.is_builtin);
    let kinds = builtin.iter().flat_map(|endpoint| [Some(endpoint.wire.schema.clone()), builtin_list(endpoint)]);
    let kinds = kinds.flatten().chain(META_KINDS.map(|kind| WireKind::meta(kind).schema));
    let roots = kinds.map(|schema| schema.root().clone()).chain([Type::object_meta(), Type::list_meta()]);
    let mut descriptions = Descriptions::default();
    let builtin = Definitions::new(roots.collect(), dialect).map(move |(name, mut definition)| {
        descriptions.describe(&name, &mut definition);
        (name, definition)
    });
    let custom = custom.into_iter().filter(|endpoint| !endpoint.is_subresource());
    builtin.chain(custom.flat_map(move |endpoint| custom::definitions(&endpoint.served, dialect)))
}

/// The name of the definition of what `endpoint` takes and gives.
pub fn name(endpoint: &Endpoint) -> String {
    let wire = &endpoint.wire;
    if wire.is_builtin { wire.schema.definition_name().to_owned() } else { custom::name(wire, &wire.kind) }
}

/// The name of the definition of its list.
pub fn list_name(endpoint: &Endpoint) -> Option<String> {
    match endpoint.wire.is_builtin {
        true => builtin_list(endpoint).map(|list| list.definition_name().to_owned()),
        false => Some(custom::name(&endpoint.wire, &endpoint.served.resource.list_kind)),
    }
}

fn builtin_list(endpoint: &Endpoint) -> Option<Schema> {
    let (wire, list_kind) = (&endpoint.wire, &endpoint.served.resource.list_kind);
    Schema::builtin(&wire.group, &wire.version, list_kind).filter(|_| endpoint.verbs.contains(&"list"))
}
