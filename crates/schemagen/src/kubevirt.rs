//! The table of KubeVirt's types, which has only OpenAPI documents to go by.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::openapi::Definitions;
use crate::table;

const MACHINES: &[&str] =
    &["VirtualMachine", "VirtualMachineInstance", "VirtualMachineInstancePreset", "VirtualMachineInstanceReplicaSet"];
const MIGRATIONS: &[&str] = &["VirtualMachineInstanceMigration"];
const INSTANCETYPES: &[&str] = &[
    "VirtualMachineClusterInstancetype",
    "VirtualMachineClusterPreference",
    "VirtualMachineInstancetype",
    "VirtualMachinePreference",
];

/// Kubernetes types of which the retired document has copies.
const META_COPIES: &[&str] = &["LabelSelector", "ListMeta", "ObjectMeta"];
const CORE_COPIES: &[&str] = &[
    "Affinity",
    "LocalObjectReference",
    "PersistentVolumeClaimSpec",
    "PersistentVolumeClaimVolumeSource",
    "Toleration",
];

/// Fields that a document types wrongly, or too loosely.
const TYPES: &[(&str, &str)] = &[
    ("Clock.timezone", "string"),
    ("EmptyDiskSource.capacity", "quantity"),
    ("Memory.guest", "quantity"),
    ("ResourceRequirements.limits", "{}quantity"),
    ("ResourceRequirements.requests", "{}quantity"),
    ("VirtualMachineInstanceSpec.nodeSelector", "{}string"),
];

/// The documents do not say which numbers and flags are pointers. For these, zero means the same as absence.
const OMITTED_WHEN_ZERO: &[&str] = &["CPU", "Probe", "VirtualMachineInstanceReplicaSetStatus", "VirtualMachineStatus"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Age {
    Current,
    Retired,
}

struct Document {
    definitions: Definitions,
    age: Age,
}

/// The table of the served kinds, and of every struct of KubeVirt's own that those reach.
pub fn generate(current: Definitions, retired: Definitions) -> Result<String> {
    let current = Document { definitions: current, age: Age::Current };
    let retired = Document { definitions: retired, age: Age::Retired };
    let mut paragraphs = BTreeMap::new();
    for (document, package, kinds, api_version) in [
        (&current, "v1", MACHINES, "kubevirt.io/v1"),
        (&current, "v1", MIGRATIONS, "kubevirt.io/v1"),
        (&current, "v1beta1", INSTANCETYPES, "instancetype.kubevirt.io/v1beta1"),
        (&retired, "v1", MACHINES, "kubevirt.io/v1alpha2"),
    ] {
        let mut pending: Vec<String> = kinds.iter().map(|kind| format!("{package}.{kind}List")).collect();
        while let Some(source) = pending.pop() {
            let (name, short_name) = (document.table_name(&source), short_name(&source));
            if paragraphs.contains_key(&name) {
                continue;
            }
            let is_kind = kinds.contains(&short_name.trim_end_matches("List"));
            let heading = if is_kind { format!("{name} kind={api_version}/{short_name}") } else { name.clone() };
            let lines = document.field_lines(&source, is_kind, &mut pending)?;
            paragraphs.insert(name, [vec![heading], lines].concat().join("\n"));
        }
    }
    Ok(table::join(&paragraphs))
}

fn short_name(source: &str) -> &str {
    source.rsplit('.').next().unwrap_or(source)
}

impl Document {
    fn table_name(&self, source: &str) -> String {
        let name = short_name(source);
        let package = match self.age {
            _ if source.starts_with("k8s.io.") => return source.replacen("k8s.io", "io.k8s", 1),
            Age::Current if source.starts_with("v1.") => "kubevirt.v1",
            Age::Current if name.starts_with("DataVolume") => "kubevirt.cdi.v1beta1",
            Age::Current => "kubevirt.instancetype.v1beta1",
            Age::Retired if META_COPIES.contains(&name) => "k8s.apimachinery.pkg.apis.meta.v1",
            Age::Retired if CORE_COPIES.contains(&name) => "k8s.api.core.v1",
            Age::Retired if source.starts_with("v1.") => "kubevirt.v1alpha2",
            Age::Retired => "kubevirt.cdi.v1alpha1",
        };
        format!("io.{package}.{name}")
    }

    fn field_lines(&self, source: &str, is_kind: bool, pending: &mut Vec<String>) -> Result<Vec<String>> {
        let definition = self.definitions.get(source);
        let definition = definition.as_object().with_context(|| format!("the document lacks {source}"))?;
        let (owner, mut lines) = (short_name(source), Vec::new());
        for (field, property) in definition.get("properties").and_then(Value::as_object).into_iter().flatten() {
            let path = format!("{owner}.{field}");
            let ty = match TYPES.iter().find(|(corrected, _)| *corrected == path) {
                Some((_, ty)) => (*ty).to_owned(),
                None if matches!(field.as_str(), "lastProbeTime" | "lastTransitionTime") => "time".to_owned(),
                None => self.type_text(property, pending).with_context(|| format!("cannot describe {path}"))?,
            };
            let presence = match field.as_str() {
                "items" | "metadata" | "spec" | "status" if is_kind => "always",
                "running" if self.age == Age::Retired => "always",
                _ if ty == "string" || ty.starts_with(['[', '{']) => "omitempty",
                _ if OMITTED_WHEN_ZERO.contains(&owner) && !ty.starts_with("io.") => "omitempty",
                _ => "optional",
            };
            let attributes = self.definitions.attributes(source, field, false, None);
            lines.push(format!("  {field} - {ty} {presence} {}", attributes.join(" ")).trim_end().to_owned());
        }
        // A retired disk may be a floppy, which must get as far as validation to be refused by name.
        if self.age == Age::Current && owner == "Disk" {
            lines.push("  floppy - raw optional".to_owned());
        }
        lines.sort();
        Ok(lines)
    }

    fn type_text(&self, property: &Value, pending: &mut Vec<String>) -> Result<String> {
        if let Some(source) = property["$ref"].as_str().and_then(|target| target.strip_prefix("#/definitions/")) {
            let name = self.table_name(source);
            if name.starts_with("io.kubevirt.") {
                pending.push(source.to_owned());
            }
            return Ok(match short_name(source) {
                "Quantity" => "quantity".to_owned(),
                "Time" => "time".to_owned(),
                _ => name,
            });
        }
        Ok(match property["type"].as_str().unwrap_or_default() {
            "array" => format!("[]{}", self.type_text(&property["items"], pending)?),
            "object" => format!("{{}}{}", self.type_text(&property["additionalProperties"], pending)?),
            "boolean" => "bool".to_owned(),
            "integer" if property["format"] == "int32" => "int32".to_owned(),
            "integer" => "int64".to_owned(),
            "string" => "string".to_owned(),
            other => bail!("the table has no type for {other:?}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_retired_type_is_corrected_and_shares_the_types_of_kubernetes() {
        let to = |name: &str| json!({"$ref": format!("#/definitions/v1.{name}")});
        let properties = json!({"timezone": to("Zone"), "timers": {"type": "array", "items": to("Timer")}, "metadata": to("ObjectMeta")});
        let document = json!({"definitions": {"v1.Clock": {"required": ["timers"], "properties": properties}}});
        let (mut definitions, mut pending) = (Definitions::default(), Vec::new());
        definitions.add(document.to_string().as_bytes()).unwrap();
        let lines = Document { definitions, age: Age::Retired }.field_lines("v1.Clock", false, &mut pending).unwrap();
        let wanted = [
            "  metadata - io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta optional",
            "  timers - []io.kubevirt.v1alpha2.Timer omitempty required",
            "  timezone - string omitempty",
        ];
        assert_eq!(lines, wanted);
        assert_eq!(pending, ["v1.Timer"]);
    }
}
