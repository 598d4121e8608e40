//! PersistentVolumeClaims.

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};
use skerry_schema::{Quantity, selector::LabelSelector};

use crate::{Key, Meta, Object, Projection, Resource};

/// Came before `storageClassName`, and still overrides it.
pub(super) const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub access_modes: Box<[AccessMode]>,
    pub storage_class_name: Option<Box<str>>,
    pub volume_attributes_class_name: Box<str>,
    pub selector: Option<LabelSelector>,
    pub volume_name: Box<str>,
    pub volume_mode: VolumeMode,
    pub resources: Requirements,
    pub data_source_ref: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Size,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Size {
    pub storage: Option<Quantity>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub phase: ClaimPhase,
    pub access_modes: Box<[AccessMode]>,
    pub capacity: Size,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum ClaimPhase {
    Bound,
    Lost,
    #[default]
    #[serde(other)]
    Pending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum AccessMode {
    ReadWriteOnce,
    ReadOnlyMany,
    ReadWriteMany,
    ReadWriteOncePod,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub enum VolumeMode {
    #[default]
    Filesystem,
    Block,
}

impl Claim {
    /// The annotation by which the scheduler names the node of the claim's first pod.
    pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
    /// The annotation by which the binder asks a provisioner for a volume.
    pub const PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
    /// The annotation of a claim that has been bound, whatever has become of its volume.
    pub const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";

    /// `None` may still get the default class. The empty name asks for a volume of no class.
    pub fn declared_class(&self) -> Option<&str> {
        self.metadata.annotations.get(CLASS_ANNOTATION).or(self.spec.storage_class_name.as_deref())
    }

    pub fn class(&self) -> &str {
        self.declared_class().unwrap_or_default()
    }

    pub fn selected_node(&self) -> Option<&str> {
        self.metadata.annotations.get(Self::SELECTED_NODE)
    }

    /// The volume that it is bound to, or asks for by name.
    pub fn volume(&self) -> Option<Key> {
        (!self.spec.volume_name.is_empty()).then(|| Key::cluster(&self.spec.volume_name))
    }

    /// Also true of a claim that has since lost its volume.
    pub fn is_bound(&self) -> bool {
        !self.spec.volume_name.is_empty() && self.metadata.annotations.get(Self::BIND_COMPLETED).is_some()
    }

    pub fn holds_volume(&self) -> bool {
        self.status.phase == ClaimPhase::Bound
    }

    /// The `claimRef` of its volume.
    pub fn reference(&self) -> Value {
        let Meta { namespace, name, uid, resource_version, .. } = &self.metadata;
        json!({
            "apiVersion": Self::RESOURCE.api_version,
            "kind": Self::RESOURCE.kind,
            "namespace": namespace,
            "name": name,
            "uid": uid,
            "resourceVersion": resource_version.to_string(),
        })
    }
}

impl Object for Claim {
    fn meta(&self) -> &Meta {
        &self.metadata
    }

    fn node_name(&self) -> Option<&str> {
        self.selected_node()
    }
}

impl Projection for Claim {
    const RESOURCE: Resource = Resource::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
}
