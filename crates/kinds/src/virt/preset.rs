//! VirtualMachineInstancePreset, and how presets shape a new instance.

use serde_json::Value;
use skerry_schema::field::{FieldErrors, Path};
use skerry_schema::names;

use super::{API_VERSION, retired, support, validate};
use crate::labels;
use crate::resource::{Change, Resource};
use crate::toolkit::{Field, Json, Kind};

const EXCLUDE: &str = "virtualmachineinstancepresets.admission.kubevirt.io/exclude";
const REQUESTS: &str = "resources.requests";

/// The parts of a domain that a preset gives, each as a whole. The clock's offset has two forms.
const PARTS: &[&[&str]] = &[
    &[REQUESTS],
    &["cpu"],
    &["firmware"],
    &["clock.utc", "clock.timezone"],
    &["clock.timer"],
    &["features"],
    &["devices.watchdog"],
    &["ioThreadsPolicy"],
];

pub(super) fn resource() -> Resource {
    Kind {
        short_names: &["vmipreset", "vmipresets"],
        validate,
        warnings,
        retired: &[retired::PRESET],
        ..super::kind("VirtualMachineInstancePreset", "virtualmachineinstancepresets")
    }
    .build()
}

/// Gives a new instance what it lacks from those `presets` that select it, unless two of them conflict.
pub fn apply(instance: &mut Value, presets: &[Value], errors: &mut FieldErrors) {
    if instance["metadata"]["annotations"][EXCLUDE] == "true" {
        return;
    }
    let selects = |preset: &&Value| labels::matches(preset.at("spec.selector"), instance.at("metadata.labels"));
    let matching: Vec<&Value> = presets.iter().filter(selects).collect();
    for (index, later) in matching.iter().enumerate() {
        for earlier in &matching[..index] {
            if let Some(part) = PARTS.iter().find(|part| conflict(part, earlier, later)) {
                let [earlier, later] = [earlier, later].map(|preset| preset.text("metadata.name"));
                let detail = format!("the presets {earlier:?} and {later:?} both match, and conflict here");
                return errors.forbidden(&Path::new("spec.domain").field(part[0]), &detail);
            }
        }
    }
    for preset in matching {
        if merge(instance.place("spec.domain"), preset.at("spec.domain")) {
            instance.set_entry("metadata.annotations", &annotation(preset.text("metadata.name")), API_VERSION);
        }
    }
}

fn annotation(preset: &str) -> String {
    format!("virtualmachinepreset.kubevirt.io/{preset}")
}

fn has_part(domain: &Value, part: &[&str]) -> bool {
    part.iter().any(|path| domain.has(path))
}

fn agree(part: &[&str], one: &Value, other: &Value) -> bool {
    part.iter().all(|path| one.at(path) == other.at(path))
}

fn conflict(part: &[&str], one: &Value, other: &Value) -> bool {
    let (one, other) = (one.at("spec.domain"), other.at("spec.domain"));
    if part == [REQUESTS] {
        let differs = |theirs: &Value, ours| crate::quantities::milli(theirs) != crate::quantities::milli(ours);
        let theirs = other.at(REQUESTS);
        return one.entries(REQUESTS).any(|(name, ours)| theirs.get(name).is_some_and(|theirs| differs(theirs, ours)));
    }
    has_part(one, part) && has_part(other, part) && !agree(part, one, other)
}

/// Returns whether any part is now as the preset has it.
fn merge(domain: &mut Value, preset: &Value) -> bool {
    let mut is_applied = false;
    for part in PARTS.iter().filter(|part| has_part(preset, part)) {
        if !has_part(domain, part) {
            part.iter().for_each(|path| domain.copy_from(preset, path));
        }
        is_applied |= agree(part, domain, preset);
    }
    is_applied
}

fn validate(preset: Field) {
    let name = preset.field("metadata.name");
    if name.is_set() && names::qualified_name(&annotation(name.str())).is_err() {
        name.invalid("must be a name of at most 63 characters, since instances are annotated with it");
    }
    let spec = preset.field("spec");
    match spec.get("selector") {
        Some(selector) => labels::check_selector(selector),
        None => spec.field("selector").missing("an empty selector matches every instance"),
    }
    support::INSTANCE.check_below("domain", spec.field("domain"));
    validate::check_domain(spec.field("domain"));
}

fn warnings(change: Change<'_>) -> Vec<String> {
    let mut warnings = support::INSTANCE.warnings(change, "spec");
    let mut rest = change.new.at("spec.domain").clone();
    PARTS.concat().into_iter().for_each(|path| drop(rest.unset(path)));
    for (section, fields) in rest.as_object().into_iter().flatten() {
        let fields = fields.as_object().into_iter().flatten();
        warnings.extend(fields.map(|(field, _)| format!("spec.domain.{section}.{field}: a preset does not give this")));
    }
    if change.old.is_none() {
        warnings.push("VirtualMachineInstancePreset: deprecated; use an instancetype and a preference".into());
    }
    warnings
}
