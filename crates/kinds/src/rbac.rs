//! `rbac.authorization.k8s.io`: roles and their bindings. The API server judges escalation.

use itertools::Itertools;
use serde_json::Value;
use skerry_schema::names;

use crate::labels;
use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, CREATED_AT, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Retired};

const GROUP: &str = "rbac.authorization.k8s.io";
const API_VERSION: &str = "rbac.authorization.k8s.io/v1";
const RETIRED: &[Retired] = &[Retired::new("rbac.authorization.k8s.io/v1beta1")];

const BINDING_COLUMNS: &[Column] = &[
    NAME,
    Column::text("Role", "The role that is granted.", |row| {
        format!("{}/{}", row.text("roleRef.kind"), row.text("roleRef.name"))
    }),
    AGE,
    Column::text("Users", "The users who get the role.", |row| print_subjects(row, "User")).wide(),
    Column::text("Groups", "The groups that get the role.", |row| print_subjects(row, "Group")).wide(),
    Column::text("ServiceAccounts", "The accounts that get the role.", |row| print_subjects(row, "ServiceAccount"))
        .wide(),
];

pub fn resources() -> Vec<Resource> {
    vec![cluster_role_binding(), cluster_role(), role_binding(), role()]
}

pub fn role() -> Resource {
    role_kind(Kind::namespaced(API_VERSION, "Role", "roles"))
}

pub fn cluster_role() -> Resource {
    role_kind(Kind::cluster_wide(API_VERSION, "ClusterRole", "clusterroles"))
}

pub fn role_binding() -> Resource {
    binding_kind(Kind::namespaced(API_VERSION, "RoleBinding", "rolebindings"))
}

pub fn cluster_role_binding() -> Resource {
    binding_kind(Kind::cluster_wide(API_VERSION, "ClusterRoleBinding", "clusterrolebindings"))
}

fn role_kind(kind: Kind) -> Resource {
    Kind {
        default: |role| role.null_if_empty("rules"),
        validate: validate_role,
        columns: &[NAME, CREATED_AT],
        ..common(kind)
    }
    .build()
}

fn binding_kind(kind: Kind) -> Resource {
    Kind { default: default_binding, validate: validate_binding, columns: BINDING_COLUMNS, ..common(kind) }.build()
}

fn common(kind: Kind) -> Kind {
    Kind {
        name_rule: names::path_segment,
        retired: RETIRED,
        traits: Traits { creates_on_update: true, ..Traits::default() },
        ..kind
    }
}

fn is_namespaced(field: Field) -> bool {
    field.change().new.has("metadata.namespace")
}

fn validate_role(role: Field) {
    role.each("rules", check_rule);
    role.with("aggregationRule", |aggregation| {
        aggregation.field("clusterRoleSelectors").required().items().for_each(labels::check_selector);
    });
}

fn check_rule(rule: Field) {
    rule.field("verbs").required();
    let Some(urls) = rule.get("nonResourceURLs") else {
        rule.require_all(&["apiGroups", "resources"]);
        return;
    };
    if is_namespaced(rule) {
        urls.invalid("namespaced rules cannot apply to non-resource URLs");
    }
    if rule.count_set(&["apiGroups", "resources", "resourceNames"]) > 0 {
        urls.invalid("rules cannot apply to both regular resources and non-resource URLs");
    }
}

fn default_binding(binding: &mut Value) {
    binding.set_if_empty("roleRef.apiGroup", GROUP);
    for subject in binding.list_mut("subjects") {
        if matches!(subject.text("kind"), "User" | "Group") {
            subject.set_default("apiGroup", GROUP);
        }
    }
}

fn validate_binding(binding: Field) {
    let role = binding.field("roleRef");
    role.field("apiGroup").one_of(&[GROUP]);
    role.field("kind").one_of(if is_namespaced(binding) { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
    role.field("name").required().format(names::path_segment);
    if role.is_changed() {
        role.invalid("cannot change roleRef");
    }
    binding.each("subjects", check_subject);
}

fn check_subject(subject: Field) {
    let name = subject.field("name").required();
    match subject.field("kind").one_of(&["ServiceAccount", "User", "Group"]).str() {
        "ServiceAccount" => {
            name.format(names::dns_subdomain);
            subject.field("apiGroup").one_of(&[""]);
            if !is_namespaced(subject) {
                subject.field("namespace").required();
            }
        }
        "User" | "Group" => _ = subject.field("apiGroup").one_of(&[GROUP]),
        _ => {}
    }
}

fn print_subjects(binding: &Value, kind: &str) -> String {
    let print = |subject: &Value| match kind {
        "ServiceAccount" => format!("{}/{}", subject.text("namespace"), subject.text("name")),
        _ => subject.text("name").to_owned(),
    };
    binding.list("subjects").iter().filter(|subject| subject.text("kind") == kind).map(print).join(", ")
}
