//! IngressClass.

use serde_json::Value;
use skerry_schema::names;

use super::API_VERSION;
use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Retired};

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Controller", "The controller that serves the class.", |row| row.text("spec.controller").into()),
    Column::text("Parameters", "The object that configures it.", |row| print_parameters(row.at("spec.parameters"))),
    AGE,
];

const V1BETA1: Retired = Retired::new("networking.k8s.io/v1beta1");

pub fn resource() -> Resource {
    Kind {
        traits: Traits { has_generation: true, ..Traits::default() },
        default: |class| class.edit("spec.parameters", |parameters| parameters.set_default("scope", "Cluster")),
        validate,
        columns: COLUMNS,
        retired: &[V1BETA1],
        ..Kind::cluster_wide(API_VERSION, "IngressClass", "ingressclasses")
    }
    .build()
}

fn print_parameters(parameters: &Value) -> String {
    let (kind, name) = (parameters.text("kind"), parameters.text("name"));
    match parameters["apiGroup"].as_str() {
        Some(group) => format!("{kind}.{group}/{name}"),
        None if parameters.is_null() => "<none>".into(),
        None => format!("{kind}/{name}"),
    }
}

fn validate(class: Field) {
    class.field("spec.controller").immutable().required().max_bytes(250).format(super::domain_prefixed_path);
    class.with("spec.parameters", |parameters| {
        parameters.field("apiGroup").format(names::dns_subdomain);
        parameters.field("kind").required().format(names::path_segment);
        parameters.field("name").required().format(names::path_segment);
        let namespace = parameters.field("namespace");
        match parameters.field("scope").one_of(&["Cluster", "Namespace"]).str() {
            "Cluster" => _ = namespace.forbid("`parameters.scope` is set to 'Cluster'"),
            "Namespace" if !namespace.is_set() => namespace.missing("`parameters.scope` is set to 'Namespace'"),
            "Namespace" => _ = namespace.format(names::dns_label),
            _ => {}
        }
    });
}
