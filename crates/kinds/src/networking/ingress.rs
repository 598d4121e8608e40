//! Ingress.

use itertools::Itertools;
use serde_json::Map;
use skerry_schema::names;

use super::{API_VERSION, ingress_view, load_balancer_addresses};
use crate::formats::{self, ensure};
use crate::resource::{Change, Resource, Traits};
use crate::toolkit::table::{AGE, NAME, first_few, or, or_none};
use crate::toolkit::{Column, Field, Json, Kind, applicable};

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Class", "The class of controller that serves it.", |row| or_none(row.text("spec.ingressClassName"))),
    Column::text("Hosts", "The host names that it routes.", |row| {
        or(first_few(row.list("spec.rules").iter().filter_map(|rule| rule["host"].as_str())), "*")
    }),
    Column::text("Address", "Where it can be reached.", |row| load_balancer_addresses(row).join(",")),
    Column::text("Ports", "The ports that it is served on.", |row| {
        if row.has("spec.tls") { "80, 443" } else { "80" }.into()
    }),
    AGE,
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["ing"],
        traits: Traits { has_generation: true, ..Traits::default() },
        has_status: true,
        prepare_create: |ingress| ingress.set("status.loadBalancer", Map::new()),
        validate,
        validate_status: |status| status.each("loadBalancer.ingress", formats::check_load_balancer_address),
        warnings,
        columns: COLUMNS,
        retired: &[ingress_view::V1BETA1, ingress_view::EXTENSIONS],
        ..Kind::namespaced(API_VERSION, "Ingress", "ingresses")
    }
    .build()
}

/// Retired versions have other names for a backend's fields, and fewer rules.
fn is_retired(field: Field) -> bool {
    field.change().api_version != API_VERSION
}

fn validate(ingress: Field) {
    let spec = ingress.field("spec");
    let default_name = if is_retired(spec) { "backend" } else { "defaultBackend" };
    let default_backend = spec.field(default_name).holding(&spec.value["defaultBackend"]);
    if default_backend.is_set() {
        check_backend(default_backend);
    } else if !spec.value.has("rules") {
        spec.invalid(&format!("either `{default_name}` or `rules` must be specified"));
    }
    spec.each("rules", |rule| {
        rule.field("host").format(host);
        rule.with("http", |http| http.field("paths").required().items().for_each(check_path));
    });
    // What a retired version let in must not block later updates.
    let lenient = is_retired(spec) || spec.field("tls").old() == Some(&spec.value["tls"]);
    spec.each("tls", |tls| {
        tls.each("hosts", |name| _ = name.format(tls_host));
        if !lenient {
            tls.field("secretName").format(names::dns_subdomain);
        }
    });
    let class = spec.field("ingressClassName").format(names::dns_subdomain);
    let annotation = &ingress.value["metadata"]["annotations"][CLASS_ANNOTATION];
    if ingress.old().is_none() && class.is_set() && !annotation.is_null() && annotation != class.value {
        let detail = "must match `ingressClassName` when both are specified";
        ingress.field("annotations").field(CLASS_ANNOTATION).invalid_value(annotation, detail);
    }
}

fn host(name: &str) -> Result<(), String> {
    if name.contains('*') { names::wildcard_dns_subdomain(name) } else { formats::host_name(name) }
}

fn tls_host(name: &str) -> Result<(), String> {
    if name.contains('*') { names::wildcard_dns_subdomain(name) } else { names::dns_subdomain(name) }
}

fn check_path(route: Field) {
    let kind = route.field("pathType");
    if !kind.is_set() {
        return kind.missing("pathType must be specified");
    }
    match kind.one_of(&["Exact", "ImplementationSpecific", "Prefix"]).str() {
        "Exact" | "Prefix" => _ = route.field("path").or_empty().format(clean_path),
        "ImplementationSpecific" => _ = route.field("path").format(absolute_path),
        _ => {}
    }
    check_backend(route.field("backend"));
}

fn absolute_path(path: &str) -> Result<(), String> {
    ensure(path.starts_with('/'), "must be an absolute path")
}

fn clean_path(path: &str) -> Result<(), String> {
    absolute_path(path)?;
    if let Some(part) = ["//", "/./", "/../", "%2f", "%2F"].iter().find(|part| path.contains(*part)) {
        return Err(format!("must not contain '{part}'"));
    }
    ensure(!path.ends_with("/.") && !path.ends_with("/.."), "cannot end with '/.' or '/..'")
}

fn check_backend(backend: Field) {
    match (backend.get("resource"), backend.value.has("service")) {
        (Some(_), true) => backend.invalid("cannot set both resource and service backends"),
        (Some(resource), false) => {
            resource.field("apiGroup").format(names::dns_subdomain);
            resource.field("kind").required().format(names::path_segment);
            resource.field("name").required().format(names::path_segment);
        }
        (None, false) if !is_retired(backend) => backend.invalid("resource or service backend is required"),
        (None, _) => check_service(backend),
    }
}

fn check_service(backend: Field) {
    let field = |path, retired_path| {
        backend.field(if is_retired(backend) { retired_path } else { path }).holding(backend.value.at(path))
    };
    if !field("service.name", "serviceName").required().format(names::dns1035_label).is_set() && is_retired(backend) {
        return;
    }
    let name = field("service.port.name", "servicePort").format(names::port_name);
    let number = field("service.port.number", "servicePort").port();
    match (name.is_set(), number.is_set()) {
        (true, true) => backend.invalid("cannot set both port name & port number"),
        (false, false) if is_retired(backend) => number.invalid("must be between 1 and 65535, inclusive"),
        (false, false) => backend.missing("port name or number is required"),
        _ => {}
    }
}

fn warnings(change: Change) -> Vec<String> {
    let spec = &change.new["spec"];
    if change.old.is_some_and(|old| old["spec"] == *spec) {
        return Vec::new();
    }
    let (class, annotation) =
        (spec["ingressClassName"].as_str(), change.new["metadata"]["annotations"][CLASS_ANNOTATION].as_str());
    let is_ours = class.or(annotation).is_none_or(|class| class == "skerry");
    let mut routes = spec.list("rules").iter().flat_map(|rule| rule.list("http.paths"));
    let has_resource = spec.has("defaultBackend.resource") || routes.any(|route| route.has("backend.resource"));
    applicable([
        (is_ours && has_resource, "spec: Skerry's ingress answers 503 for `resource` backends"),
        (
            annotation.is_some() && class.is_none() && change.api_version == API_VERSION,
            r#"annotation "kubernetes.io/ingress.class" is deprecated, please use 'spec.ingressClassName' instead"#,
        ),
    ])
}
