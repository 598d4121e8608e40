//! StatefulSet.

use itertools::Itertools;
use serde_json::{Map, Value, json};
use skerry_schema::names;

use super::{CONTAINERS, IMAGES, V1BETA1, V1BETA2};
use crate::core::{claim, pod};
use crate::resource::{Change, Resource};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind, Retired, Seen, applicable};

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Ready", "How many of the wanted pods are ready.", |row| {
        format!("{}/{}", row.int("status.readyReplicas"), row.int("spec.replicas"))
    }),
    AGE,
    CONTAINERS,
    IMAGES,
];

const BOUNDS: &[(&str, &str)] = &[
    ("readyReplicas", "replicas"),
    ("currentReplicas", "replicas"),
    ("updatedReplicas", "replicas"),
    ("availableReplicas", "replicas"),
    ("availableReplicas", "readyReplicas"),
];

const FIXED: [&str; 4] = ["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"];
const RETENTION: [&str; 2] =
    ["persistentVolumeClaimRetentionPolicy.whenDeleted", "persistentVolumeClaimRetentionPolicy.whenScaled"];

pub fn resource() -> Resource {
    Kind {
        short_names: &["sts"],
        has_scale: true,
        default,
        prepare_create,
        prepare_update: |new, _| drop_disabled_fields(new),
        validate,
        validate_status: |status| super::check_counts(status, BOUNDS),
        warnings,
        columns: COLUMNS,
        retired: &[V1BETA2, Retired { default: default_v1beta1, to_stored, to_view, ..V1BETA1 }],
        ..super::workload("StatefulSet", "statefulsets")
    }
    .build()
}

fn default(set: &mut Value) {
    let spec = set.place("spec");
    spec.set_default("replicas", 1);
    spec.set_default("revisionHistoryLimit", 10);
    spec.set_default("podManagementPolicy", "OrderedReady");
    RETENTION.iter().for_each(|path| spec.set_default(path, "Retain"));
    // Naming the type without `rollingUpdate` leaves the latter unset.
    if !spec.has("updateStrategy.type") {
        spec.set("updateStrategy.type", "RollingUpdate");
        spec.set_default("updateStrategy.rollingUpdate", Map::new());
    }
    if spec.text("updateStrategy.type") == "RollingUpdate" {
        spec.edit("updateStrategy.rollingUpdate", |rolling| rolling.set_default("partition", 0));
    }
    spec.edit("template.spec", pod::default_spec);
    for template in spec.list_mut("volumeClaimTemplates") {
        template.set("apiVersion", "v1");
        template.set("kind", "PersistentVolumeClaim");
        claim::default(template);
    }
}

fn default_v1beta1(set: &mut Value) {
    super::default_from_template(set);
    set.set_default("spec.updateStrategy.type", "OnDelete");
}

/// Only `apps/v1beta1` tells an `observedGeneration` of zero from none.
fn to_stored(set: &mut Value) {
    if set.int("status.observedGeneration") == 0 {
        set.unset("status.observedGeneration");
    }
}

fn to_view(set: &mut Value) {
    set.edit("status", |status| status.set_default("observedGeneration", 0));
}

fn prepare_create(set: &mut Value) {
    set.set("status", json!({"replicas": 0, "availableReplicas": 0}));
    drop_disabled_fields(set);
}

fn drop_disabled_fields(set: &mut Value) {
    set.unset("spec.updateStrategy.rollingUpdate.maxUnavailable");
    super::drop_disabled_fields(set);
}

fn validate(set: Field) {
    let spec = set.field("spec");
    spec.field("replicas").non_negative();
    spec.field("ordinals.start").non_negative();
    let management = spec.field("podManagementPolicy");
    if !matches!(management.str(), "OrderedReady" | "Parallel") {
        management.invalid("must be 'OrderedReady' or 'Parallel'");
    }
    check_strategy(spec.field("updateStrategy"));
    for path in RETENTION {
        spec.field(path).one_of(&["Retain", "Delete"]);
    }
    super::check_selector(spec);
    super::check_pods_keep_running(spec);
    check_template(spec);
    match spec.old() {
        None if is_current(spec) => check_identity_of_pods(set),
        Some(old) if FIXED.iter().any(|name| old[name] != spec.value[name]) => spec.forbidden(
            "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', \
             'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden",
        ),
        _ => {}
    }
}

/// The retired versions leave most faults to be found when pods and claims are made.
fn is_current(field: Field) -> bool {
    field.change().api_version == "apps/v1"
}

/// What gives pods their host names and volumes, and never changes.
fn check_identity_of_pods(set: Field) {
    let name = set.field("metadata.name");
    if names::dns_subdomain(name.str()).is_ok() {
        name.format(names::dns_label);
    }
    set.field("spec.serviceName").unless_empty().format(names::dns_label);
    set.each("spec.volumeClaimTemplates", |template| claim::check_spec(template.field("spec")));
}

fn check_strategy(strategy: Field) {
    let rolling = strategy.field("rollingUpdate");
    match strategy.value.text("type") {
        "OnDelete" if rolling.is_set() => rolling.invalid("only allowed for updateStrategy 'RollingUpdate'"),
        "OnDelete" => {}
        "RollingUpdate" => _ = rolling.field("partition").non_negative(),
        _ => strategy.invalid("must be 'RollingUpdate' or 'OnDelete'"),
    }
}

fn check_template(spec: Field) {
    let template = spec.field("template");
    if !is_current(spec) {
        crate::metadata::check_labels_and_annotations(template.holding(&template.value["metadata"]));
    } else if template.old() != Some(template.value) {
        pod::check_template(template.holding(&template_as_run(spec.value)));
    }
}

/// The template with the claims' volumes, and without the names that each pod gets from the controller.
fn template_as_run(spec: &Value) -> Value {
    let claims = spec.list("volumeClaimTemplates").iter().map(|template| template.text("metadata.name")).unique();
    let claimed: Seen<_> = claims.clone().collect();
    let own = spec.list("template.spec.volumes").iter().filter(|volume| !claimed.contains(volume.text("name")));
    let volumes = claims.map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
    let mut template = spec["template"].clone();
    template.set("spec.volumes", volumes.chain(own.cloned()).collect_vec());
    template.unset("spec.hostname");
    template.unset("spec.subdomain");
    template
}

fn warnings(change: Change) -> Vec<String> {
    let history = applicable([(
        change.new.int("spec.revisionHistoryLimit") < 0,
        "spec.revisionHistoryLimit: a negative value retains all historical revisions; a value >= 0 is recommended",
    )]);
    [pod::template_warnings(change, "spec.template"), history].concat()
}
