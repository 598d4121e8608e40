//! The rules of `metadata`, which every object shares.

use skerry_schema::field::FieldErrors;
use skerry_schema::names;

use crate::labels;
use crate::resource::Change;
pub use crate::toolkit::NameRule;
use crate::toolkit::{Field, Json, Seen};

const MAX_ANNOTATION_BYTES: usize = 256 * 1024;
const STANDARD_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

/// Checks the metadata of a create or an update.
pub fn validate(change: Change<'_>, namespaced: bool, name_rule: NameRule, errors: &mut FieldErrors) {
    Field::walk(change, errors, |object| check(object.field("metadata"), namespaced, name_rule));
}

/// As [`validate`], for a walk that is under way.
pub fn check(metadata: Field, namespaced: bool, name_rule: NameRule) {
    match metadata.old() {
        None => check_identity(metadata, namespaced, name_rule),
        Some(_) => check_update(metadata),
    }
    metadata.field("generation").non_negative();
    check_labels_and_annotations(metadata);
    check_owners(metadata.field("ownerReferences"));
    check_finalizers(metadata.field("finalizers"));
    metadata.each("managedFields", check_manager);
}

fn check_identity(metadata: Field, namespaced: bool, name_rule: NameRule) {
    let prefix = metadata.field("generateName");
    if prefix.is_set()
        && let Err(detail) = name_prefix(prefix.str(), name_rule)
    {
        prefix.invalid(&detail);
    }
    let name = metadata.field("name");
    if name.format(name_rule).is_empty() {
        name.missing("name or generateName is required");
    }
    if namespaced {
        metadata.field("namespace").required().format(names::dns_label);
    } else {
        metadata.field("namespace").forbid("not allowed on this type");
    }
}

/// A prefix may end in a dash, since more follows.
fn name_prefix(prefix: &str, name_rule: NameRule) -> Result<(), String> {
    match prefix.strip_suffix('-') {
        Some(stem) => name_rule(stem).or_else(|_| name_rule(&format!("{prefix}a"))),
        None => name_rule(prefix),
    }
}

fn check_update(metadata: Field) {
    for name in ["name", "namespace", "uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        metadata.field(name).immutable();
    }
    if let Some(old) = metadata.old().filter(|old| old.has("deletionTimestamp")) {
        let held: Seen<_> = old.texts("finalizers").collect();
        let added: Vec<_> = metadata.value.texts("finalizers").filter(|name| !held.contains(name)).collect();
        if !added.is_empty() {
            metadata.field("finalizers").forbidden(&format!(
                "no new finalizers can be added if the object is being deleted, found new finalizers {added:?}"
            ));
        }
    }
}

/// All that is checked in the metadata of a template.
pub fn check_labels_and_annotations(metadata: Field) {
    labels::check(metadata.field("labels"));
    let annotations = metadata.field("annotations");
    let mut bytes = 0;
    for (key, value) in annotations.entries() {
        annotations.format_of(key, annotation_key);
        bytes += key.len() + value.len();
    }
    if bytes > MAX_ANNOTATION_BYTES {
        annotations.too_long(MAX_ANNOTATION_BYTES);
    }
}

/// As a label's key, but in any case.
pub(crate) fn annotation_key(key: &str) -> Result<(), String> {
    names::qualified_name(key).or_else(|_| names::qualified_name(&key.to_lowercase()))
}

fn check_owners(owners: Field) {
    let mut has_controller = false;
    for owner in owners.items().map(|owner| owners.holding(owner.value)) {
        let api_version = owner.field("apiVersion");
        let version = api_version.str().split_once('/').map_or(api_version.str(), |(_, version)| version);
        if version.is_empty() || version.contains('/') {
            api_version.invalid("version must not be empty");
        }
        for name in ["kind", "name", "uid"].into_iter().filter(|name| owner.value.text(name).is_empty()) {
            owner.field(name).invalid("must not be empty");
        }
        if api_version.str() == "v1" && owner.value.text("kind") == "Event" {
            owner.invalid("an Event is disallowed from being an owner");
        }
        if owner.value.flag("controller") && std::mem::replace(&mut has_controller, true) {
            owner.invalid("Only one reference can have Controller set to true");
        }
    }
}

fn check_finalizers(finalizers: Field) {
    for finalizer in finalizers.items() {
        finalizers.format_of(finalizer.str(), names::qualified_name);
    }
    let has = |name| finalizers.items().any(|finalizer| finalizer.str() == name);
    if has("orphan") && has("foregroundDeletion") {
        finalizers.invalid("finalizer orphan and foregroundDeletion cannot be both set");
    }
}

/// Built-in kinds refuse the bare names that custom resources allow.
pub(crate) fn check_finalizer_is_qualified(finalizer: Field) {
    if !finalizer.str().contains('/') && !STANDARD_FINALIZERS.contains(&finalizer.str()) {
        finalizer.invalid("name is neither a standard finalizer name nor is it fully qualified");
    }
}

fn check_manager(entry: Field) {
    if !matches!(entry.value.text("operation"), "Apply" | "Update") {
        entry.field("operation").invalid("must be `Apply` or `Update`");
    }
    if !matches!(entry.value.text("fieldsType"), "" | "FieldsV1") {
        entry.field("fieldsType").invalid("must be `FieldsV1`");
    }
    let manager = entry.field("manager").max_bytes(128);
    if manager.str().chars().any(char::is_control) {
        manager.invalid("must hold only printable characters");
    }
    entry.field("subresource").max_bytes(256);
}
