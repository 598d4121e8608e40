//! Node.

use itertools::Itertools;
use serde_json::Value;
use skerry_schema::names;

use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, NAME, or, or_none};
use crate::toolkit::{Column, Field, Json, Kind, Row, Seen};
use crate::{formats, quantities};

pub(super) const TAINT_EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Status", "Whether the node is ready, and takes new pods.", print_status),
    Column::text("Roles", "The roles that its labels give it.", print_roles),
    AGE,
    Column::text("Version", "Its Kubernetes version.", |row| row.text("status.nodeInfo.kubeletVersion").into()),
    Column::text("Internal-IP", "Its address inside the cluster.", |row| address(row, "InternalIP")).wide(),
    Column::text("External-IP", "Its address outside the cluster.", |row| address(row, "ExternalIP")).wide(),
    Column::text("OS-Image", "Its operating system.", |row| info(row, "osImage")).wide(),
    Column::text("Kernel-Version", "Its kernel's release.", |row| info(row, "kernelVersion")).wide(),
    Column::text("Container-Runtime", "What runs its containers.", |row| info(row, "containerRuntimeVersion")).wide(),
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["no"],
        traits: Traits { keeps_status_on_create: true, ..Traits::default() },
        has_status: true,
        default,
        validate,
        validate_status,
        computed_selectable: &[("spec.unschedulable", |node| node.flag("spec.unschedulable").to_string())],
        columns: COLUMNS,
        ..Kind::cluster_wide("v1", "Node", "nodes")
    }
    .build()
}

fn default(node: &mut Value) {
    node.edit("spec", |spec| super::sync_with_first(spec, "podCIDR", "podCIDRs", None));
    node.edit("status", |status| {
        status.edit("capacity", quantities::round_up);
        status.edit("allocatable", quantities::round_up);
        if status.has("capacity") && !status.has("allocatable") {
            status.set("allocatable", status["capacity"].clone());
        }
    });
}

fn validate(node: Field) {
    let spec = node.field("spec");
    check_taints(node.field("metadata.taints").holding(spec.value.at("taints")));
    let ranges = spec.field("podCIDRs");
    ranges.items().for_each(|range| _ = range.format(formats::cidr));
    if ranges.len() > 1 && !ranges.items().map(|range| range.str().contains(':')).all_unique() {
        ranges.invalid("may specify no more than one CIDR for each IP family");
    }
    for field in [ranges, spec.field("providerID")] {
        if field.is_changed() && field.old().is_some_and(|old| !old.is_null()) {
            field.forbidden("may not be changed once it is set");
        }
    }
    if spec.field("externalID").is_changed() {
        spec.field("externalID").forbidden("may not be updated");
    }
    if node.old().is_none() {
        check_resources(node.field("status"));
    }
}

fn check_taints(taints: Field) {
    let mut seen = Seen::new();
    for taint in taints.items() {
        let key = taint.field("key").or_empty().format(names::qualified_name);
        taint.field("value").format(names::label_value);
        let effect = taint.field("effect").required().one_of(TAINT_EFFECTS);
        taint.unique_by(&mut seen, (key.str(), effect.str()));
    }
}

fn validate_status(status: Field) {
    check_resources(status);
    let mut seen = Seen::new();
    status.each("addresses", |address| {
        address.unique_by(&mut seen, (address.value.text("type"), address.value.text("address")));
    });
}

fn check_resources(status: Field) {
    for list in ["capacity", "allocatable"].map(|name| status.field(name)) {
        for (name, quantity) in list.entries() {
            quantities::check_amount(name, list.field(name).holding(quantity.value));
        }
    }
}

fn print_status(row: &Row) -> String {
    let status = match row.list("status.conditions").iter().rfind(|condition| condition["type"] == "Ready") {
        Some(ready) if ready["status"] == "True" => "Ready",
        Some(_) => "NotReady",
        None => "Unknown",
    };
    if row.flag("spec.unschedulable") { format!("{status},SchedulingDisabled") } else { status.into() }
}

fn print_roles(row: &Row) -> String {
    let roles = row.entries("metadata.labels").filter_map(|(key, value)| match key {
        "kubernetes.io/role" => value.as_str(),
        _ => key.strip_prefix("node-role.kubernetes.io/"),
    });
    or_none(roles.filter(|role| !role.is_empty()).sorted().dedup().join(","))
}

fn address(node: &Value, kind: &str) -> String {
    let found = node.list("status.addresses").iter().find(|address| address["type"] == kind);
    or_none(found.map_or("", |address| address.text("address")))
}

fn info(node: &Value, name: &str) -> String {
    or(node.at("status.nodeInfo").text(name), "<unknown>")
}
