//! What is accepted in a pod or a template, but is probably not what its author wants.

use std::fmt::Display;

use serde_json::Value;
use skerry_schema::field::Path;

use super::CONTAINER_LISTS;
use super::prepare::APP_ARMOR_ANNOTATION;
use super::unsupported::{self, NO_EFFECT, Unsupported};
use crate::quantities::milli;
use crate::resource::Change;
use crate::toolkit::{Json, Seen};

/// Node labels, with their successors.
const DEPRECATED_LABELS: &[(&str, &str)] = &[
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
    ("beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("node-role.kubernetes.io/master", "node-role.kubernetes.io/control-plane"),
];

/// An update cannot change what is warned about, so only a create warns.
pub fn pod_warnings(change: Change) -> Vec<String> {
    if change.old.is_some() { Vec::new() } else { collect(change.new, &Path::Root) }
}

/// For the template at `path` in a workload, when it is new or has changed.
pub fn template_warnings(change: Change, path: &str) -> Vec<String> {
    let template = change.new.at(path);
    if change.old.is_some_and(|old| old.at(path) == template) {
        Vec::new()
    } else {
        collect(template, &Path::new(path))
    }
}

fn collect(pod: &Value, root: &Path) -> Vec<String> {
    let mut warnings = Warnings::default();
    let (spec, at) = (&pod["spec"], root.field("spec"));
    warnings.annotations(pod, &root.field("metadata.annotations"));
    warnings.unsupported(spec, &at, unsupported::IN_SPEC);
    warnings.unsupported(spec, &at, unsupported::IN_SPEC_OR_CONTAINER);
    warnings.scheduling(spec, &at);
    warnings.repeats(spec, &at, "imagePullSecrets", "name", "duplicate name");
    warnings.repeats(spec, &at, "hostAliases", "ip", "duplicate ip");
    for list in CONTAINER_LISTS {
        for (index, container) in spec.list(list).iter().enumerate() {
            warnings.container(container, &at.field(list).index(index));
        }
    }
    if spec.int("terminationGracePeriodSeconds") < 0 {
        warnings.add(&at.field("terminationGracePeriodSeconds"), "must be >= 0; a negative value is treated as 1");
    }
    warnings.0
}

#[derive(Default)]
struct Warnings(Vec<String>);

impl Warnings {
    fn add(&mut self, at: &Path, text: impl Display) {
        self.0.push(format!("{at}: {text}"));
    }

    fn unsupported(&mut self, owner: &Value, at: &Path, fields: &[Unsupported]) {
        fields.iter().for_each(|field| self.find(owner, at, field.path, field));
    }

    fn find(&mut self, owner: &Value, at: &Path, path: &str, field: &Unsupported) {
        if let Some((list, rest)) = path.split_once(['[']) {
            for (index, item) in owner.list(list).iter().enumerate() {
                self.find(item, &at.field(list).index(index), rest.trim_start_matches([']', '.']), field);
            }
        } else if owner.has(path) && (field.matters)(owner.at(path)) {
            self.add(&at.field(path), field.consequence);
        }
    }

    fn repeats(&mut self, owner: &Value, at: &Path, list: &str, key: &str, text: &str) {
        let mut seen = Seen::new();
        for (index, item) in owner.list(list).iter().enumerate().filter(|(_, item)| seen.repeats(item.text(key))) {
            self.add(&at.field(list).index(index), format_args!("{text} {:?}", item.text(key)));
        }
    }

    fn annotations(&mut self, pod: &Value, at: &Path) {
        for (key, _) in pod.entries("metadata.annotations") {
            if key.starts_with(APP_ARMOR_ANNOTATION) {
                self.add(&at.key(key), NO_EFFECT);
            } else if key.contains("seccomp.security.alpha.kubernetes.io/") {
                self.add(&at.key(key), r#"has no effect; use the "seccompProfile" field instead"#);
            } else if key == "scheduler.alpha.kubernetes.io/critical-pod" {
                self.add(&at.key(key), r#"has no effect; use the "priorityClassName" field instead"#);
            }
        }
    }

    fn scheduling(&mut self, spec: &Value, at: &Path) {
        for (key, _) in spec.entries("nodeSelector") {
            self.node_label(key, &at.field("nodeSelector").key(key));
        }
        let constraints = at.field("topologySpreadConstraints");
        for (index, constraint) in spec.list("topologySpreadConstraints").iter().enumerate() {
            self.node_label(constraint.text("topologyKey"), &constraints.index(index).field("topologyKey"));
            if !constraint.has("labelSelector") {
                self.add(&constraints.index(index).field("labelSelector"), "a null labelSelector matches no pod");
            }
        }
    }

    fn node_label(&mut self, key: &str, at: &Path) {
        if let Some((_, successor)) = DEPRECATED_LABELS.iter().find(|(old, _)| *old == key) {
            self.add(at, format_args!("deprecated; use {successor:?} instead"));
        }
    }

    fn container(&mut self, container: &Value, at: &Path) {
        self.unsupported(container, at, unsupported::IN_CONTAINER);
        self.unsupported(container, at, unsupported::IN_SPEC_OR_CONTAINER);
        for (name, _) in
            container.entries("resources.limits").filter(|(name, _)| !unsupported::ENFORCED_LIMITS.contains(name))
        {
            self.add(&at.field("resources.limits").key(name), NO_EFFECT);
        }
        self.repeats(container, at, "env", "name", "hides previous definition of");
        for list in ["resources.limits", "resources.requests"] {
            for name in ["memory", "ephemeral-storage"] {
                let amount = &container.at(list)[name];
                if milli(amount) % 1000 != 0 {
                    let text = format_args!("fractional byte value {amount} is invalid, must be an integer");
                    self.add(&at.field(list).key(name), text);
                }
            }
        }
    }
}
