//! The instance that a machine's template and profiles describe.

use serde_json::{Value, json};
use skerry_reconcile::Projection;

use super::{object::Machine, plan::Observed};
use crate::virt::{
    fingerprint,
    profile::{self, Choice},
};

/// On an instance: a hash of what it was made from, which tells whether a restart would change it.
pub const SOURCE_HASH: &str = "skerry.dev/source-hash";
pub const GENERATION: &str = "kubevirt.io/vm-generation";

pub fn render(observed: &Observed<'_>, paused: bool) -> Result<Value, String> {
    let meta = &observed.machine.metadata;
    let mut template = observed.machine.spec.template.to_value();
    let mut instance = json!({
        "metadata": {
            "name": meta.name,
            "labels": observed.machine.spec.template.labels,
            "annotations": template["metadata"]["annotations"].take(),
            "ownerReferences": [Machine::RESOURCE.controller_reference(meta)],
        },
        "spec": template["spec"].take(),
    });
    let [instancetype, preference] = profile_specs(observed);
    profile::apply(instancetype, preference, &mut instance)?;
    let annotations = &mut instance["metadata"]["annotations"];
    annotations[SOURCE_HASH] = json!(source_hash(observed));
    annotations[GENERATION] = json!(meta.generation.to_string());
    for (role, choice) in &observed.profiles {
        if let Choice::Pinned(reference, _) = choice {
            let scope = if reference.kind == role.resource(true).kind { "" } else { "cluster-" };
            annotations[format!("kubevirt.io/{scope}{}-name", role.word())] = json!(reference.name);
        }
    }
    let uuid = &mut instance["spec"]["domain"]["firmware"]["uuid"];
    if uuid.as_str().is_none_or(str::is_empty) {
        *uuid = json!(firmware_uuid(&meta.key().to_string()));
    }
    if paused {
        instance["spec"]["startStrategy"] = json!("Paused");
    }
    Ok(instance)
}

pub fn source_hash(observed: &Observed<'_>) -> String {
    let [instancetype, preference] = profile_specs(observed);
    fingerprint(&format!("{}{instancetype}{preference}", observed.machine.spec.template.to_value()["spec"]), 16)
}

fn profile_specs<'a>(observed: &'a Observed<'_>) -> [&'a Value; 2] {
    observed.profiles.each_ref().map(|(_, choice)| match choice {
        Choice::Pinned(_, spec) => spec,
        _ => &Value::Null,
    })
}

/// From the name and not the uid, so that cloud-init does not take a restored machine for a new one.
fn firmware_uuid(key: &str) -> String {
    let hash = fingerprint(key, 30);
    format!("{}-{}-8{}-8{}-{}", &hash[..8], &hash[8..12], &hash[12..15], &hash[15..18], &hash[18..])
}
