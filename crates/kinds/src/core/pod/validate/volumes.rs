//! Volumes, and the types of them that need no storage driver.

use skerry_schema::names;

use super::{env, volume_drivers};
use crate::core::claim;
use crate::formats::{self, ensure};
use crate::toolkit::{Field, Json, Seen};
use crate::{metadata, quantities};

const FILE_FIELDS: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];

/// Where a volume has several types, the first of these counts and the others are refused.
#[rustfmt::skip]
const PRECEDENCE: &[&str] = &[
    "emptyDir", "hostPath", "gitRepo", "gcePersistentDisk", "awsElasticBlockStore", "secret", "nfs", "iscsi",
    "glusterfs", "flocker", "persistentVolumeClaim", "rbd", "cinder", "cephfs", "quobyte", "downwardAPI", "fc",
    "flexVolume", "configMap", "azureFile", "vsphereVolume", "photonPersistentDisk", "portworxVolume", "azureDisk",
    "storageos", "projected", "scaleIO", "csi", "ephemeral",
];

/// The names of the volumes that are valid.
pub struct Volumes<'v> {
    pub all: Seen<&'v str>,
    /// Those that a claim backs, and that can therefore be block devices.
    pub claims: Seen<&'v str>,
}

pub fn check<'v>(list: Field<'v, '_>) -> Volumes<'v> {
    let mut volumes = Volumes { all: Seen::new(), claims: Seen::new() };
    for volume in list.items() {
        let errors_before = list.error_count();
        check_source(volume);
        let name = volume.field("name").required().format(names::dns_label);
        if volumes.all.contains(name.str()) {
            name.duplicate();
        }
        if list.error_count() == errors_before {
            volumes.all.repeats(name.str());
            if volume.count_set(&["persistentVolumeClaim", "ephemeral"]) > 0 {
                volumes.claims.repeats(name.str());
            }
        }
    }
    volumes
}

fn check_source(volume: Field) {
    let mut types = PRECEDENCE.iter().filter(|name| volume.value.get(name).is_some());
    let Some(&name) = types.next() else { return volume.missing("must specify a volume type") };
    let path = if name == "gcePersistentDisk" { "persistentDisk" } else { name };
    let source = volume.field(path).holding(&volume.value[name]);
    match name {
        "emptyDir" if quantities::milli(&source.value["sizeLimit"]) < 0 => {
            source.field("sizeLimit").forbidden("SizeLimit field must be a valid resource quantity");
        }
        "secret" => check_keys(source.require_all(&["secretName"])),
        "configMap" => check_keys(source.require_all(&["name"])),
        "downwardAPI" => check_downward(source),
        "projected" => check_projected(source),
        "persistentVolumeClaim" => _ = source.require_all(&["claimName"]),
        "ephemeral" => check_claim_template(source.field("volumeClaimTemplate").required()),
        _ => volume_drivers::check(name, source),
    }
    check_mode(source.field("defaultMode"));
    types.for_each(|extra| volume.field(extra).forbidden("may not specify more than 1 volume type"));
}

fn check_mode(mode: Field) {
    if mode.value.as_i64().is_some_and(|mode| !(0..=0o777).contains(&mode)) {
        mode.invalid("must be a number between 0 and 0777 (octal), both inclusive");
    }
}

/// Names that start with two dots are kept for the node's own use inside a volume.
fn file_path(path: &str) -> Result<(), String> {
    formats::relative_path(path)?;
    ensure(!path.starts_with(".."), "must not start with '..'")
}

fn check_file(file: Field) {
    file.field("path").required().format(file_path);
    check_mode(file.field("mode"));
}

fn check_keys(source: Field) {
    source.each("items", |item| check_file(item.require_all(&["key"])));
}

fn check_downward(source: Field) {
    // Upstream's paths leave out `items` and the index.
    for file in source.value.list("items").iter().map(|item| source.holding(item)) {
        check_file(file);
        match (file.get("fieldRef"), file.get("resourceFieldRef")) {
            (Some(reference), None) => env::check_field_reference(reference, FILE_FIELDS),
            (None, Some(reference)) => env::check_resource_reference(reference.require_all(&["containerName"])),
            (None, None) => file.missing("one of fieldRef and resourceFieldRef is required"),
            _ => file.invalid("fieldRef and resourceFieldRef can not be specified simultaneously"),
        }
    }
}

fn check_projected(projected: Field) {
    const TYPES: [&str; 4] = ["secret", "configMap", "downwardAPI", "serviceAccountToken"];
    let mut paths = Seen::new();
    projected.each("sources", |source| {
        source.with("secret", |secret| check_keys(secret.require_all(&["name"])));
        source.with("configMap", |map| check_keys(map.require_all(&["name"])));
        source.with("downwardAPI", check_downward);
        source.with("serviceAccountToken", |token| {
            token.field("expirationSeconds").between(600, 1 << 32);
            check_file(projected.holding(token.value));
        });
        if source.count_set(&TYPES) > 1 {
            source.forbidden("may not specify more than 1 volume type per source");
        }
        let files = TYPES.iter().flat_map(|name| source.value[name].list("items"));
        for path in files.map(|file| file.text("path")).filter(|&path| !path.is_empty() && paths.repeats(path)) {
            projected.invalid_value(&path.into(), "conflicting duplicate paths");
        }
    });
}

fn check_claim_template(template: Field) {
    let metadata = template.field("metadata");
    metadata::check_labels_and_annotations(metadata);
    for (name, value) in metadata.entries().filter(|(name, _)| !matches!(*name, "labels" | "annotations")) {
        metadata.field(name).holding(value.value).forbid("cannot be set");
    }
    template.with("spec", claim::check_spec);
}
