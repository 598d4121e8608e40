//! The annotation that a definition in one of Kubernetes' own groups must carry.

use serde_json::Value;
use skerry_kinds::toolkit::{Field, Json};

pub const ANNOTATION: &str = "api-approved.kubernetes.io";

#[derive(PartialEq, Eq)]
pub enum Approval {
    Approved,
    Bypassed,
    Missing,
    Invalid,
}

impl Approval {
    pub fn of(annotation: &str) -> Self {
        match annotation.split_once("://") {
            _ if annotation.is_empty() => Self::Missing,
            _ if annotation.starts_with("unapproved") => Self::Bypassed,
            Some((scheme, rest)) if !scheme.is_empty() && !scheme.contains(' ') && !rest.is_empty() => Self::Approved,
            _ => Self::Invalid,
        }
    }
}

pub fn annotation(definition: &Value) -> &str {
    definition.at("metadata.annotations")[ANNOTATION].as_str().unwrap_or_default()
}

pub fn is_protected(group: &str) -> bool {
    ["k8s.io", "kubernetes.io"]
        .iter()
        .filter_map(|domain| group.strip_suffix(domain))
        .any(|rest| rest.is_empty() || rest.ends_with('.'))
}

pub fn check(definition: Field) {
    let approval = Approval::of(annotation(definition.value));
    if !is_protected(definition.value.text("spec.group"))
        || definition.old().is_some_and(|old| Approval::of(annotation(old)) == approval)
    {
        return;
    }
    let annotations = definition.field("metadata.annotations");
    let detail = format!(
        "protected groups must have approval annotation {ANNOTATION:?}, with a URL or a reason that starts with \"unapproved\""
    );
    match approval {
        Approval::Missing => annotations.key(ANNOTATION).missing(&detail),
        Approval::Invalid => annotations.key(ANNOTATION).invalid(&detail),
        Approval::Approved | Approval::Bypassed => {}
    }
}
