//! Instancetypes and preferences: the profiles that a VirtualMachine names, each pinned by a ControllerRevision.

mod instancetype;
mod object;
mod pin;
mod preference;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use object::Profile;
pub use object::{Matcher, Pin, Reference, Role};
pub use pin::{Choice, Lookup, choose};
use serde_json::Value;
use skerry_reconcile::{AnyInformer, Informer, Informers, Key, Meta};

/// Fills in an instance, or says why it does not agree with its profiles. An absent profile is null.
pub fn apply(instancetype: &Value, preference: &Value, instance: &mut Value) -> Result<(), String> {
    instancetype::apply(instancetype, preference, instance)?;
    preference::apply(preference, instance);
    preference::check_requirements(preference, &instance["spec"]["domain"])
}

/// Sets a field that is absent or an empty string, and makes its parents only if there is something to set.
fn fill(object: &mut Value, path: &[&str], value: &Value) {
    let present = path.iter().fold(&*object, |parent, field| &parent[field]);
    if !value.is_null() && (present.is_null() || present == "") {
        *path.iter().fold(object, |parent, field| &mut parent[field]) = value.clone();
    }
}

/// The caches of all profiles and of their pinned copies.
pub struct Catalog {
    instancetypes: Informer<Profile<0>>,
    cluster_instancetypes: Informer<Profile<1>>,
    preferences: Informer<Profile<2>>,
    cluster_preferences: Informer<Profile<3>>,
    pub pins: Informer<Pin>,
}

impl Catalog {
    pub fn new(informers: &Informers) -> Self {
        Self {
            instancetypes: informers.get(),
            cluster_instancetypes: informers.get(),
            preferences: informers.get(),
            cluster_preferences: informers.get(),
            pins: informers.get(),
        }
    }

    pub fn profiles(&self) -> [&AnyInformer; 4] {
        [
            self.instancetypes.untyped(),
            self.cluster_instancetypes.untyped(),
            self.preferences.untyped(),
            self.cluster_preferences.untyped(),
        ]
    }
}

impl Lookup for Catalog {
    fn profile(&self, role: Role, key: &Key) -> Option<(Meta, Value)> {
        match (role, key.namespace.is_empty()) {
            (Role::Instancetype, false) => self.instancetypes.get(key).map(|profile| profile.content()),
            (Role::Instancetype, true) => self.cluster_instancetypes.get(key).map(|profile| profile.content()),
            (Role::Preference, false) => self.preferences.get(key).map(|profile| profile.content()),
            (Role::Preference, true) => self.cluster_preferences.get(key).map(|profile| profile.content()),
        }
    }

    fn pin(&self, key: &Key) -> Option<Arc<Pin>> {
        self.pins.get(key)
    }
}
