//! Finds the content of a profile that holds for one VirtualMachine, whatever has become of the profile since.

use std::sync::Arc;

use serde_json::{Value, json};
use skerry_reconcile::{Key, Meta, OwnerReference, Projection};

use super::object::{Matcher, Named, Pin, Reference, Role};
use crate::{action::Write, template::hashed_name, virt::fingerprint};

pub trait Lookup {
    /// The metadata and the spec. The key of a cluster-scoped profile has no namespace.
    fn profile(&self, role: Role, key: &Key) -> Option<(Meta, Value)>;
    fn pin(&self, key: &Key) -> Option<Arc<Pin>>;
}

#[derive(Debug, Default)]
pub enum Choice {
    /// The VirtualMachine names no profile in this role.
    #[default]
    None,
    Pinned(Reference, Value),
    /// Once this revision has been created, it will be pinned.
    Unpinned(Write),
    /// With the message for users.
    Missing(String),
}

pub fn choose(
    role: Role,
    matcher: &Matcher,
    recorded: Option<&Reference>,
    (namespace, owner): (&str, &OwnerReference),
    lookup: &dyn Lookup,
) -> Choice {
    let [local, global] = [true, false].map(|namespaced| role.resource(namespaced));
    let namespaced = [&local.kind, &local.plural].iter().any(|name| name.eq_ignore_ascii_case(&matcher.kind));
    let resource = role.resource(namespaced);
    let pinned = |revision: &str| {
        let pin = lookup.pin(&Key::new(namespace, revision))?;
        let (_, spec) = pin.profile.as_deref().filter(|(kind, _)| *kind == local.kind || *kind == global.kind)?;
        let (name, kind) = (matcher.name.clone(), resource.kind.to_string());
        let reference = Reference { name, kind, controller_revision_ref: Named { name: revision.into() } };
        Some(Choice::Pinned(reference, spec.clone()))
    };
    if !matcher.revision_name.is_empty() {
        let revision = &matcher.revision_name;
        let missing = || Choice::Missing(format!("no ControllerRevision {revision:?} holds the {}", role.word()));
        return pinned(revision).unwrap_or_else(missing);
    }
    let recorded = recorded.filter(|recorded| recorded.name == matcher.name && recorded.kind == resource.kind);
    if let Some(choice) = recorded.and_then(|recorded| pinned(&recorded.controller_revision_ref.name)) {
        return choice;
    }
    let key = Key::new(if namespaced { namespace } else { "" }, &matcher.name);
    let Some((profile, spec)) = lookup.profile(role, &key) else {
        return Choice::Missing(format!("{}.{} {:?} not found", resource.plural, resource.group(), matcher.name));
    };
    let hash = fingerprint(&format!("{}/{}/{spec}", owner.uid, profile.uid), 10);
    let name = hashed_name(&format!("{}-{}", owner.name, profile.name), &hash);
    pinned(&name).unwrap_or_else(|| {
        let labels = json!({
            "instancetype.kubevirt.io/object-kind": resource.kind,
            "instancetype.kubevirt.io/object-uid": profile.uid,
            "instancetype.kubevirt.io/object-generation": profile.generation.to_string(),
        });
        let data = json!({
            "apiVersion": resource.api_version, "kind": resource.kind, "metadata": {"name": profile.name}, "spec": spec,
        });
        let metadata = json!({"name": name, "labels": labels, "ownerReferences": [owner]});
        let revision = json!({"metadata": metadata, "data": data, "revision": 0});
        Choice::Unpinned(Write::create(Pin::RESOURCE, namespace, revision))
    })
}
