//! PersistentVolume.

use jiff::Timestamp;
use serde_json::Value;
use skerry_schema::names;

use super::claim::{self, ATTRIBUTES_CLASS, CLASS, PHASE, VOLUME_MODE};
use super::pod;
use crate::formats::{self, ensure};
use crate::quantities;
use crate::resource::{Change, Resource, Traits};
use crate::toolkit::table::{AGE, NAME, or};
use crate::toolkit::{Column, Field, Json, Kind, applicable};
use crate::{STORAGE_NODE_FIELD, VOLUME_HOLDER};

const TRANSITION_TIME: &str = "status.lastPhaseTransitionTime";

/// Where a volume has several types, the first of these counts and the others are refused.
#[rustfmt::skip]
const SOURCES: &[&str] = &[
    "hostPath", "gcePersistentDisk", "awsElasticBlockStore", "glusterfs", "flocker", "nfs", "rbd", "quobyte", "cephfs",
    "iscsi", "cinder", "fc", "flexVolume", "azureFile", "vsphereVolume", "photonPersistentDisk", "portworxVolume",
    "azureDisk", "scaleIO", "local", "storageos", "csi",
];

const CSI_SECRETS: [&str; 4] =
    ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"];

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Capacity", "Its size.", |row| or(row.text("spec.capacity.storage"), "0")),
    Column::text("Access Modes", "How it can be mounted.", |row| claim::print_access_modes(&row["spec"])),
    Column::text("Reclaim Policy", "What becomes of it after its claim.", |row| {
        row.text("spec.persistentVolumeReclaimPolicy").into()
    }),
    PHASE,
    Column::text("Claim", "The claim that it is bound to.", |row| match row.at("spec.claimRef") {
        Value::Null => String::new(),
        claim => format!("{}/{}", claim.text("namespace"), claim.text("name")),
    }),
    CLASS,
    ATTRIBUTES_CLASS,
    Column::text("Reason", "Why it failed.", |row| row.text("status.reason").into()),
    AGE,
    VOLUME_MODE,
];

pub fn resource() -> Resource {
    Kind {
        short_names: &["pv"],
        traits: Traits { returns_deleted_object: true, ..Traits::default() },
        has_status: true,
        default,
        prepare_create,
        prepare_status_update,
        validate,
        warnings,
        columns: COLUMNS,
        computed_selectable: &[(STORAGE_NODE_FIELD, |volume| {
            volume.at("metadata.annotations")[VOLUME_HOLDER].as_str().unwrap_or_default().into()
        })],
        ..Kind::cluster_wide("v1", "PersistentVolume", "persistentvolumes")
    }
    .build()
}

fn default(volume: &mut Value) {
    volume.set_default("status.phase", "Pending");
    volume.set_default("spec.persistentVolumeReclaimPolicy", "Retain");
    volume.set_default("spec.volumeMode", "Filesystem");
    volume.edit("spec", default_source);
}

/// The defaults that a spec gets wherever it stands.
pub fn default_source(spec: &mut Value) {
    spec.edit("capacity", quantities::round_up);
    pod::default_drivers(spec);
}

fn prepare_create(volume: &mut Value) {
    volume.set("status.phase", "Pending");
    mark_transition(volume);
    claim::add_finalizer(volume, "kubernetes.io/pv-protection");
}

fn prepare_status_update(new: &mut Value, old: &Value) {
    if new.at("status.phase") == old.at("status.phase") {
        if !new.has(TRANSITION_TIME) {
            new.copy_from(old, TRANSITION_TIME);
        }
    } else if !new.has(TRANSITION_TIME) || new.at(TRANSITION_TIME) == old.at(TRANSITION_TIME) {
        mark_transition(new);
    }
}

fn mark_transition(volume: &mut Value) {
    volume.set(TRANSITION_TIME, format!("{:.0}", Timestamp::now()));
}

fn validate(volume: Field) {
    let spec = volume.field("spec");
    check_capacity(spec.field("capacity"));
    check_storage(spec);
    let policy = spec.field("persistentVolumeReclaimPolicy").one_of(&["Delete", "Recycle", "Retain"]);
    let is_root = |path: &str| path.starts_with('/') && path.split('/').all(|part| matches!(part, "" | "."));
    if policy.str() == "Recycle" && is_root(spec.value.text("hostPath.path")) {
        policy.forbidden("may not be 'recycle' for a hostPath mount of '/'");
    }
    spec.field("storageClassName").format(names::dns_subdomain);
    spec.field("volumeMode").one_of(&["Block", "Filesystem"]);
    spec.with("volumeAttributesClassName", |class| {
        class.required().format(names::dns_subdomain);
        if !spec.value.has("csi") {
            spec.field("csi").missing("has to be specified when using volumeAttributesClassName");
        }
    });
    match spec.get("nodeAffinity") {
        Some(affinity) if affinity.value.has("required") => affinity.with("required", pod::check_node_selector),
        Some(affinity) => affinity.field("required").missing("must specify required node constraints"),
        None if spec.value.has("local") => spec.field("nodeAffinity").missing("Local volume requires node affinity"),
        None => {}
    }
    if let Some(old) = spec.old() {
        check_update(volume, old);
    }
}

fn check_capacity(capacity: Field) {
    capacity.required();
    if capacity.len() != 1 || !capacity.value.has("storage") {
        capacity.unsupported(&["storage"]);
    }
    for (_, amount) in capacity.entries().filter(|(_, amount)| quantities::milli(amount.value) <= 0) {
        amount.invalid("must be greater than zero");
    }
}

/// Checks where the storage is and how it may be used.
pub fn check_storage(spec: Field) {
    claim::check_access_modes(spec.field("accessModes"));
    let mut types = SOURCES.iter().filter(|name| spec.value.has(name));
    let Some(&name) = types.next() else { return spec.missing("must specify a volume type") };
    let path = |name| match name {
        "gcePersistentDisk" => "persistentDisk",
        other => other,
    };
    let source = spec.field(path(name)).holding(&spec.value[name]);
    match name {
        "local" => _ = source.field("path").required().format(formats::no_backsteps),
        "csi" => check_csi(source),
        _ => pod::check_driver(name, source),
    }
    check_namespaces(name, source);
    types.for_each(|extra| spec.field(extra).forbidden("may not specify more than 1 volume type"));
}

/// Unlike a pod's volume, a persistent one has no namespace of its own in which to find things.
fn check_namespaces(kind: &str, source: Field) {
    for name in ["secretNamespace", "endpointsNamespace"] {
        source.with(name, |namespace| _ = namespace.required().format(names::dns_label));
    }
    if matches!(kind, "cinder" | "storageos") {
        source.with("secretRef", |secret| _ = secret.require_all(&["namespace"]));
    }
}

fn check_csi(source: Field) {
    check_driver_name(source.field("driver"));
    source.field("volumeHandle").required();
    for secret in CSI_SECRETS.into_iter().filter_map(|name| source.get(name)) {
        secret.field("name").required().format(names::dns_subdomain);
        secret.field("namespace").required().format(names::dns_label);
    }
}

pub fn check_driver_name(name: Field) {
    name.required().max_bytes(63).format(|name| {
        ensure(name.is_ascii(), "must hold only ASCII characters")?;
        names::dns_subdomain(&name.to_lowercase())
    });
}

fn check_update(volume: Field, old: &Value) {
    const EXPAND_SECRET: &str = "csi.controllerExpandSecretRef";
    let spec = volume.field("spec");
    let mut new = spec.value.clone();
    if !old.has(EXPAND_SECRET) {
        new.unset(EXPAND_SECRET);
    }
    if SOURCES.iter().any(|name| new[name] != old[name]) {
        spec.field("persistentvolumesource").forbidden("spec.persistentvolumesource is immutable after creation");
    }
    // Upstream's paths leave out `spec` here.
    for name in ["volumeMode", "nodeAffinity"].into_iter().filter(|name| old.has(name) && new[name] != old[name]) {
        volume.field(name).invalid_value(&new[name], "field is immutable");
    }
    let class = spec.field("volumeAttributesClassName");
    if class.is_changed() && !class.is_set() {
        class.forbidden("update from non-nil value to nil is forbidden");
    }
}

fn warnings(change: Change) -> Vec<String> {
    let mut warnings = claim::class_annotation_warning(change.new);
    let spec = &change.new["spec"];
    warnings.extend(applicable([
        (
            spec.text("persistentVolumeReclaimPolicy") == "Recycle",
            "spec.persistentVolumeReclaimPolicy: Recycle is deprecated, and Skerry does not support it",
        ),
        (spec.text("volumeMode") == "Block", claim::NO_BLOCK),
    ]));
    let unsupported = SOURCES.iter().chain(&["mountOptions"]).filter(|name| !["hostPath", "local"].contains(name));
    let used = unsupported.filter(|name| spec.has(name));
    warnings
        .extend(used.map(|name| format!("spec.{name}: is not supported by Skerry's node, which will not mount it")));
    warnings
}
