use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, value::RawValue};
use skerry_reconcile::{Meta, Object, Projection, Resource};

use crate::history::Revision;

const VERSION: &str = "instancetype.kubevirt.io/v1beta1";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Instancetype,
    Preference,
}

impl Role {
    pub const fn resource(self, namespaced: bool) -> Resource {
        let (kind, plural) = match (self, namespaced) {
            (Self::Instancetype, true) => ("VirtualMachineInstancetype", "virtualmachineinstancetypes"),
            (Self::Instancetype, false) => ("VirtualMachineClusterInstancetype", "virtualmachineclusterinstancetypes"),
            (Self::Preference, true) => ("VirtualMachinePreference", "virtualmachinepreferences"),
            (Self::Preference, false) => ("VirtualMachineClusterPreference", "virtualmachineclusterpreferences"),
        };
        Resource::new(VERSION, kind, plural)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Instancetype => "instancetype",
            Self::Preference => "preference",
        }
    }
}

/// One of the four kinds: instancetypes and then preferences, each first namespaced and then cluster-scoped.
pub struct Profile<const KIND: u8>(Content);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Content {
    metadata: Meta,
    spec: Box<RawValue>,
}

impl<const KIND: u8> Profile<KIND> {
    pub fn content(&self) -> (Meta, Value) {
        (self.0.metadata.clone(), serde_json::from_str(self.0.spec.get()).unwrap_or_default())
    }
}

impl<'de, const KIND: u8> Deserialize<'de> for Profile<KIND> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Content::deserialize(deserializer).map(Self)
    }
}

impl<const KIND: u8> Object for Profile<KIND> {
    fn meta(&self) -> &Meta {
        &self.0.metadata
    }
}

impl<const KIND: u8> Projection for Profile<KIND> {
    const RESOURCE: Resource =
        if KIND < 2 { Role::Instancetype } else { Role::Preference }.resource(KIND.is_multiple_of(2));
}

/// A ControllerRevision, as a copy of a profile.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pin {
    pub metadata: Meta,
    /// The profile's kind and spec; `None` where another controller keeps something else.
    #[serde(rename = "data", deserialize_with = "pinned_profile")]
    pub profile: Option<Box<(String, Value)>>,
}

fn pinned_profile<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Box<(String, Value)>>, D::Error> {
    let data = Value::deserialize(deserializer)?;
    let kind = data["kind"].as_str().filter(|_| data["apiVersion"] == VERSION);
    Ok(kind.map(|kind| Box::new((kind.into(), data["spec"].clone()))))
}

impl Object for Pin {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for Pin {
    const RESOURCE: Resource = Revision::RESOURCE;
}

/// How a VirtualMachine's spec names a profile.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Matcher {
    pub name: String,
    pub kind: String,
    pub revision_name: String,
}

/// How its status records the pin.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub name: String,
    pub kind: String,
    pub controller_revision_ref: Named,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Named {
    pub name: String,
}
