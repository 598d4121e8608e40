//! Environment variables, and the references to a pod's own fields that volumes share.

use skerry_schema::names;

use crate::metadata::annotation_key;
use crate::toolkit::{Field, Json, NameRule};

const ENV_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];

const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];

const BYTE_DIVISORS: &[&str] = &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub fn check(container: Field) {
    container.each("env", |variable| {
        variable.field("name").required().format(names::env_var_name);
        variable.with("valueFrom", |source| check_source(source, variable.value.has("value")));
    });
    let imports = container.field("envFrom");
    for import in imports.items() {
        import.field("prefix").format(names::env_var_name);
        for source in ["configMapRef", "secretRef"] {
            import.with(source, |source| _ = source.field("name").required().format(names::dns_subdomain));
        }
        if import.count_set(&["configMapRef", "secretRef"]) != 1 {
            imports.invalid_value(&"".into(), "must specify exactly one of `configMapRef` and `secretRef`");
        }
    }
}

fn check_source(source: Field, has_value: bool) {
    source.with("fieldRef", |reference| check_field_reference(reference, ENV_FIELDS));
    source.with("resourceFieldRef", check_resource_reference);
    for name in ["configMapKeyRef", "secretKeyRef"] {
        source.with(name, |reference| {
            reference.field("name").or_empty().format(names::dns_subdomain);
            reference.field("key").required().format(names::config_key);
        });
    }
    let detail = match source.count_set(&["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"]) {
        0 => "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`",
        _ if has_value => "may not be specified when `value` is not empty",
        1 => return,
        _ => "may not have more than one field specified at a time",
    };
    source.invalid_value(&"".into(), detail);
}

pub fn check_field_reference(reference: Field, supported: &[&str]) {
    let path = reference.field("fieldPath").required();
    if !path.is_set() {
        return;
    }
    if reference.value.text("apiVersion") != "v1" {
        return path.invalid("error converting fieldPath: unsupported pod version");
    }
    let subscript = path.str().strip_suffix("']").and_then(|rest| rest.split_once("['"));
    let (key, rule): (_, NameRule) = match subscript {
        Some(("metadata.labels", key)) => (key, names::qualified_name),
        Some(("metadata.annotations", key)) => (key, annotation_key),
        _ => return check_plain_path(path, supported),
    };
    reference.format_of(key, rule);
}

fn check_plain_path(path: Field, supported: &[&str]) {
    const OTHER_POD_FIELDS: &[&str] =
        &["metadata.annotations", "metadata.labels", "spec.restartPolicy", "spec.schedulerName", "status.phase"];
    let name = if path.str() == "spec.host" { "spec.nodeName" } else { path.str() };
    if !ENV_FIELDS.contains(&name) && !OTHER_POD_FIELDS.contains(&name) {
        path.invalid(&format!("error converting fieldPath: field label not supported: {name}"));
    } else if !supported.contains(&name) {
        path.unsupported(supported);
    }
}

pub fn check_resource_reference(reference: Field) {
    let resource = reference.field("resource").required();
    let name = resource.str().strip_prefix("limits.").or(resource.str().strip_prefix("requests.")).unwrap_or_default();
    if !name.starts_with("hugepages-") {
        resource.one_of(RESOURCES);
    }
    let divisors = if name == "cpu" { &["1m", "1"] } else { BYTE_DIVISORS };
    let divisor = reference.field("divisor");
    if !matches!(divisor.str(), "" | "0") && !divisors.contains(&divisor.str()) {
        divisor.invalid(&format!("only the divisors {} are supported with this resource", divisors.join(", ")));
    }
}
