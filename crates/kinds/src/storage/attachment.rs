//! VolumeAttachment.

use skerry_schema::names;

use super::{API_VERSION, NO_CSI};
use crate::core::volume;
use crate::resource::{Resource, Traits};
use crate::toolkit::table::{AGE, NAME};
use crate::toolkit::{Column, Field, Json, Kind};

const COLUMNS: &[Column] = &[
    NAME,
    Column::text("Attacher", "The driver that attaches it.", |row| row.text("spec.attacher").into())
        .declared("string", "name"),
    Column::text("PV", "The volume to attach.", |row| row.text("spec.source.persistentVolumeName").into()),
    Column::text("Node", "The node to attach it to.", |row| row.text("spec.nodeName").into()),
    Column::boolean("Attached", "Whether that is done.", |row| row.flag("status.attached")),
    AGE,
];

pub fn resource() -> Resource {
    Kind {
        traits: Traits { update_needs_version: true, returns_deleted_object: true, ..Traits::default() },
        has_status: true,
        default: |attachment| attachment.edit("spec.source.inlineVolumeSpec", volume::default_source),
        prepare_create: |attachment| attachment.set("status.attached", false),
        validate: |attachment| check_spec(attachment.field("spec")),
        validate_status,
        unenforced: NO_CSI,
        columns: COLUMNS,
        ..Kind::cluster_wide(API_VERSION, "VolumeAttachment", "volumeattachments")
    }
    .build()
}

fn check_spec(spec: Field) {
    spec.immutable();
    volume::check_driver_name(spec.field("attacher"));
    spec.field("nodeName").format(names::dns_subdomain);
    let source = spec.field("source");
    let detail = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    match source.count_set(&["inlineVolumeSpec", "persistentVolumeName"]) {
        0 => source.missing(detail),
        1 => source.with("inlineVolumeSpec", check_inline_volume),
        _ => source.forbidden(detail),
    }
    source.with("persistentVolumeName", |name| _ = name.required().format(names::dns_subdomain));
}

fn check_inline_volume(spec: Field) {
    const REFUSAL: &str = "may not be specified in the context of inline volumes";
    volume::check_storage(spec);
    spec.field("csi").required();
    for name in ["claimRef", "capacity", "nodeAffinity", "storageClassName"] {
        spec.field(name).forbid(REFUSAL);
    }
    for (name, only) in [("persistentVolumeReclaimPolicy", "Retain"), ("volumeMode", "Filesystem")] {
        if let Some(field) = spec.get(name).filter(|field| field.str() != only) {
            field.forbidden(&format!("may only be {only} in the context of inline volumes"));
        }
    }
}

fn validate_status(status: Field) {
    super::check_total_size(status.field("attachmentMetadata"));
    for error in ["attachError", "detachError"].into_iter().filter_map(|name| status.get(name)) {
        error.field("message").max_bytes(1024);
        error.field("errorCode").non_negative();
    }
}
