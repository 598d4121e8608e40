use serde::Deserialize;

use super::{NodeSummary, ReclaimPolicy, nullable};
use crate::{Labels, Meta, Object, Projection, Resource};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageClass {
    pub metadata: Meta,
    pub provisioner: Box<str>,
    pub parameters: Labels,
    pub mount_options: Box<[Box<str>]>,
    pub reclaim_policy: ReclaimPolicy,
    pub volume_binding_mode: BindingMode,
    allowed_topologies: Box<[Topology]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum BindingMode {
    #[default]
    Immediate,
    WaitForFirstConsumer,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Topology {
    match_label_expressions: Box<[AllowedValues]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct AllowedValues {
    key: Box<str>,
    #[serde(deserialize_with = "nullable")]
    values: Box<[Box<str>]>,
}

impl StorageClass {
    /// The provisioner that every node runs, whose volumes are folders.
    pub const LOCAL_PROVISIONER: &str = "skerry.dev/local";
    /// The annotation that marks the default class.
    pub const DEFAULT_MARK: &str = "storageclass.kubernetes.io/is-default-class";

    pub fn is_default(&self) -> bool {
        [Self::DEFAULT_MARK, "storageclass.beta.kubernetes.io/is-default-class"]
            .iter()
            .any(|mark| self.metadata.annotations.get(mark) == Some("true"))
    }

    pub fn waits_for_consumer(&self) -> bool {
        self.volume_binding_mode == BindingMode::WaitForFirstConsumer
    }

    /// False of a class whose volumes are all made by hand.
    pub fn provisions(&self) -> bool {
        !matches!(&*self.provisioner, "" | "kubernetes.io/no-provisioner")
    }

    /// Whether `allowedTopologies` lets a volume be made for this node.
    pub fn allows(&self, node: &NodeSummary) -> bool {
        let holds = |AllowedValues { key, values }: &AllowedValues| {
            node.metadata.labels.get(key).is_some_and(|label| values.iter().any(|value| **value == *label))
        };
        let includes = |Topology { match_label_expressions: all }: &Topology| !all.is_empty() && all.iter().all(holds);
        self.allowed_topologies.is_empty() || self.allowed_topologies.iter().any(includes)
    }
}

impl Object for StorageClass {
    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

impl Projection for StorageClass {
    const RESOURCE: Resource = Resource::new("storage.k8s.io/v1", "StorageClass", "storageclasses");
}
