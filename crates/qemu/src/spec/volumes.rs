//! Where the contents of disks come from.

use serde::Deserialize;
use skerry_schema::quantity::Quantity;

/// Exactly one source is set.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Volume {
    pub name: String,
    pub container_disk: Option<ContainerDisk>,
    pub persistent_volume_claim: Option<Claim>,
    pub ephemeral: Option<Ephemeral>,
    pub empty_disk: Option<EmptyDisk>,
    pub config_map: Option<Projection>,
    pub secret: Option<Projection>,
    pub cloud_init_no_cloud: Option<CloudInit>,
    pub cloud_init_config_drive: Option<CloudInit>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerDisk {
    pub image: String,
    pub path: Option<String>,
    pub image_pull_policy: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Claim {
    pub claim_name: String,
    pub read_only: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ephemeral {
    pub persistent_volume_claim: Claim,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EmptyDisk {
    pub capacity: Quantity,
}

/// A ConfigMap or a Secret, as an ISO image.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Projection {
    pub volume_label: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CloudInit {
    pub user_data: Option<String>,
    pub user_data_base64: Option<String>,
    pub secret_ref: Option<Reference>,
    pub network_data: Option<String>,
    pub network_data_base64: Option<String>,
    pub network_data_secret_ref: Option<Reference>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub name: String,
}
