//! The parts of a `kubevirt.io/v1` VirtualMachineInstance that decide how its guest runs.
//!
//! The API server has validated what arrives here and refused what is not supported, so other fields are ignored.

mod devices;
mod domain;
mod volumes;

pub use devices::*;
pub use domain::*;
use serde::Deserialize;
pub use volumes::*;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Instance {
    pub metadata: Metadata,
    pub spec: Spec,
}

impl Instance {
    /// The name that the guest is told to take.
    pub fn hostname(&self) -> &str {
        given(&self.spec.hostname).unwrap_or_else(|| {
            let label = self.metadata.name.split('.').next().unwrap_or_default();
            label[..label.floor_char_boundary(63)].trim_end_matches('-')
        })
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub domain: Domain,
    pub volumes: Vec<Volume>,
    pub networks: Vec<Network>,
    pub hostname: Option<String>,
    pub start_strategy: Option<String>,
    pub termination_grace_period_seconds: Option<i64>,
}

impl Spec {
    pub fn starts_paused(&self) -> bool {
        self.start_strategy.as_deref() == Some("Paused")
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Network {
    pub name: String,
    pub pod: Option<PodNetwork>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodNetwork {
    #[serde(rename = "vmNetworkCIDR")]
    pub vm_network_cidr: Option<String>,
}

/// An object that has its effect by being there, such as `rng: {}`.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Present {}

/// Text that is set. Manifests written by Go programs say `""` for what is not.
pub(crate) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
