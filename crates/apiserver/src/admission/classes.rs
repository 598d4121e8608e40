//! Classes: a pod's priority, and the default class of an Ingress or a claim.

use serde::Deserialize;
use serde_json::Value;

use crate::call::Call;
use crate::cluster::Cluster;
use crate::error::{ApiError, Result};
use crate::storage::{Parts, Span};
use crate::value::ValueExt;

const PRIORITY_CLASSES: &str = "priorityclasses.scheduling.k8s.io";
const DEFAULT_PREEMPTION: &str = "PreemptLowerPriority";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PriorityClass {
    value: i64,
    global_default: bool,
    preemption_policy: Option<String>,
}

/// A field that names a class, and where its default is found.
pub struct ClassField {
    field: &'static str,
    /// The annotation that came before the field.
    predecessor: &'static str,
    classes: &'static str,
    default_marks: &'static [&'static str],
}

pub const INGRESS_CLASS: ClassField = ClassField {
    field: "ingressClassName",
    predecessor: "kubernetes.io/ingress.class",
    classes: "ingressclasses.networking.k8s.io",
    default_marks: &["ingressclass.kubernetes.io/is-default-class"],
};

pub const STORAGE_CLASS: ClassField = ClassField {
    field: "storageClassName",
    predecessor: "volume.beta.kubernetes.io/storage-class",
    classes: "storageclasses.storage.k8s.io",
    default_marks: &["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"],
};

impl ClassField {
    /// Gives an object that names no class the newest of those that are marked as the default.
    pub fn fill(&self, cluster: &Cluster, object: &mut Value) {
        if !object["spec"][self.field].is_null() || !object["metadata"]["annotations"][self.predecessor].is_null() {
            return;
        }
        let classes = cluster.cache.collection(self.classes).list(&Span::ALL).0;
        let metadata =
            classes.iter().rev().filter_map(|class| class.parse::<Value>(Parts::METADATA).ok()?.remove("metadata"));
        let defaults =
            metadata.filter(|class| self.default_marks.iter().any(|mark| class["annotations"][mark] == "true"));
        if let Some(mut newest) =
            defaults.max_by(|a, b| a["creationTimestamp"].text().cmp(b["creationTimestamp"].text()))
        {
            object["spec"][self.field] = newest["name"].take();
        }
    }
}

/// Sets a pod's priority from its class. A client may repeat the result, but not choose another.
pub fn set_priority(cluster: &Cluster, spec: &mut Value) -> Result<(), String> {
    let classes = cluster.cache.collection(PRIORITY_CLASSES);
    let stored = match spec["priorityClassName"].as_str() {
        Some(name) => Some(classes.get(name).ok_or_else(|| format!("no PriorityClass with name {name} was found"))?),
        None => classes
            .list(&Span::ALL)
            .0
            .into_iter()
            .find(|class| class.typed().is_some_and(|class: &PriorityClass| class.global_default)),
    };
    let class = stored.as_ref().and_then(|class| class.typed::<PriorityClass>());
    let preemption = class.and_then(|class| class.preemption_policy.as_deref()).unwrap_or(DEFAULT_PREEMPTION);
    for (key, value) in
        [("priority", Value::from(class.map_or(0, |class| class.value))), ("preemptionPolicy", preemption.into())]
    {
        if spec.get(key).is_some_and(|given| *given != value && (key == "priority" || class.is_some())) {
            return Err(format!(
                "{key} ({}) must not be provided in the pod's spec; its PriorityClass gives {value}",
                spec[key]
            ));
        }
        if spec[key].is_null() {
            spec[key] = value;
        }
    }
    if let Some(stored) = stored {
        spec["priorityClassName"] = stored.name().into();
    }
    Ok(())
}

pub fn check_single_default_priority(call: &Call, new: &Value) -> Result<()> {
    let name = new["metadata"]["name"].text();
    let classes = call.served().collection.list(&Span::ALL).0;
    let other = classes
        .iter()
        .find(|class| class.name() != name && class.typed().is_some_and(|class: &PriorityClass| class.global_default));
    match other.filter(|_| new["globalDefault"] == true) {
        Some(other) => {
            let why =
                format!("PriorityClass {} is already marked as default. Only one default can exist", other.name());
            Err(ApiError::forbidden(call.served().subject(name), why))
        }
        None => Ok(()),
    }
}
