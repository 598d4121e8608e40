//! Writes to `pods/ephemeralcontainers`, which may only add to that one list.

use std::collections::HashMap;

use serde_json::Value;
use skerry_schema::field::FieldErrors;

use super::{drop_disabled_fields, validate};
use crate::resource::Change;
use crate::toolkit::{Field, Json};

const LIST: &str = "spec.ephemeralContainers";

/// Undoes in the defaulted pod `new` every change to `old` but those to its ephemeral containers.
pub fn prepare_ephemeral_containers_update(new: &mut Value, old: &Value) {
    let requested = std::mem::replace(new, old.clone());
    for path in [LIST, "metadata.resourceVersion", "metadata.managedFields"] {
        new.copy_from(&requested, path);
    }
    new.edit("spec", drop_disabled_fields);
}

pub fn validate_ephemeral_containers_update(change: Change<'_>, errors: &mut FieldErrors) {
    Field::walk(change, errors, |pod| {
        validate::check_spec(pod.field("spec"));
        if pod.value.at("metadata.annotations").get("kubernetes.io/config.mirror").is_some() {
            return pod.forbidden("static pods do not support ephemeral containers");
        }
        let list = pod.field(LIST);
        let kept: HashMap<_, _> = pod.value.list(LIST).iter().map(|new| (new.text("name"), new)).collect();
        for old in change.old.map_or(&[][..], |old| old.list(LIST)) {
            let name = old.text("name");
            match kept.get(name) {
                Some(&new) if new == old => {}
                Some(_) => list.forbidden(&format!("existing ephemeral containers {name:?} may not be changed")),
                None => list.forbidden(&format!("existing ephemeral containers {name:?} may not be removed")),
            }
        }
    });
}
