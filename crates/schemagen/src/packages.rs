//! Which Go packages the table covers.

pub const META: &str = "k8s.io/apimachinery/pkg/apis/meta";

/// The import path above the versions, the API group, and the versions.
pub const GROUPS: &[(&str, &str, &[&str])] = &[
    ("k8s.io/api/admission", "admission.k8s.io", &["v1", "v1beta1"]),
    ("k8s.io/api/admissionregistration", "admissionregistration.k8s.io", &["v1", "v1beta1"]),
    ("k8s.io/api/apidiscovery", "apidiscovery.k8s.io", &["v2", "v2beta1"]),
    ("k8s.io/api/apps", "apps", &["v1", "v1beta1", "v1beta2"]),
    ("k8s.io/api/authentication", "authentication.k8s.io", &["v1"]),
    ("k8s.io/api/authorization", "authorization.k8s.io", &["v1"]),
    ("k8s.io/api/autoscaling", "autoscaling", &["v1", "v2", "v2beta1", "v2beta2"]),
    ("k8s.io/api/batch", "batch", &["v1", "v1beta1"]),
    ("k8s.io/api/certificates", "certificates.k8s.io", &["v1"]),
    ("k8s.io/api/coordination", "coordination.k8s.io", &["v1"]),
    ("k8s.io/api/core", "", &["v1"]),
    ("k8s.io/api/discovery", "discovery.k8s.io", &["v1"]),
    ("k8s.io/api/events", "events.k8s.io", &["v1"]),
    ("k8s.io/api/extensions", "extensions", &["v1beta1"]),
    ("k8s.io/api/networking", "networking.k8s.io", &["v1", "v1beta1"]),
    ("k8s.io/api/node", "node.k8s.io", &["v1"]),
    ("k8s.io/api/policy", "policy", &["v1", "v1beta1"]),
    ("k8s.io/api/rbac", "rbac.authorization.k8s.io", &["v1", "v1beta1"]),
    ("k8s.io/api/resource", "resource.k8s.io", &["v1"]),
    ("k8s.io/api/scheduling", "scheduling.k8s.io", &["v1", "v1beta1"]),
    ("k8s.io/api/storage", "storage.k8s.io", &["v1", "v1beta1"]),
    ("k8s.io/apiextensions-apiserver/pkg/apis/apiextensions", "apiextensions.k8s.io", &["v1", "v1beta1"]),
    (META, "meta.k8s.io", &["v1"]),
    ("k8s.io/kube-aggregator/pkg/apis/apiregistration", "apiregistration.k8s.io", &["v1"]),
];

/// The `apiVersion` of a covered package's kinds.
pub fn api_version(package: &str) -> Option<String> {
    let (parent, version) = package.rsplit_once('/')?;
    let (_, group, _) = GROUPS.iter().find(|(path, _, versions)| *path == parent && versions.contains(&version))?;
    Some(if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") })
}

/// A Go type's name in OpenAPI documents.
pub fn definition_name(package: &str, name: &str) -> String {
    format!("{}.{name}", package.replacen("k8s.io", "io.k8s", 1).replace('/', "."))
}

/// The table's scalar for a struct that has a JSON form of its own.
pub fn scalar(package: &str, name: &str) -> Option<&'static str> {
    match (package.strip_prefix("k8s.io/")?, name) {
        ("apimachinery/pkg/apis/meta/v1", "Time") => Some("time"),
        ("apimachinery/pkg/apis/meta/v1", "MicroTime") => Some("microtime"),
        ("apimachinery/pkg/api/resource", "Quantity") => Some("quantity"),
        ("apimachinery/pkg/util/intstr", "IntOrString") => Some("intorstring"),
        ("apimachinery/pkg/apis/meta/v1", "FieldsV1") | ("apimachinery/pkg/runtime", "RawExtension") => Some("raw"),
        (path, "JSON") if path.starts_with("apiextensions-apiserver/") => Some("raw"),
        _ => None,
    }
}

pub fn is_union(name: &str) -> bool {
    name.starts_with("JSONSchemaPropsOr")
}
