//! Volumes and their mounts, as a pod declares them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;
use skerry_schema::Quantity;

use super::super::spec::{FieldReference, ResourceReference};
use crate::objects::Kind;

#[derive(Clone, Debug, Deserialize)]
pub struct Volume {
    pub name: String,
    #[serde(flatten)]
    pub source: Source,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Declared")]
pub enum Source {
    EmptyDir(EmptyDir),
    HostPath(HostPath),
    /// A ConfigMap, Secret or downward API volume is a projection of one part.
    Projected(Projected),
    Claim(ClaimSource),
    /// Holds the name of the type.
    Unsupported(String),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EmptyDir {
    pub medium: String,
    pub size_limit: String,
}

impl EmptyDir {
    pub fn is_on_disk(&self) -> bool {
        self.medium.is_empty()
    }

    /// In bytes.
    pub fn limit(&self) -> Option<i64> {
        i64::try_from(self.size_limit.parse::<Quantity>().ok()?.to_units()).ok().filter(|bytes| *bytes > 0)
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSource {
    /// An ephemeral volume has none: its claim is named after the pod and the volume.
    pub claim_name: Option<String>,
    pub read_only: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct HostPath {
    pub path: PathBuf,
    pub r#type: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Projected {
    pub default_mode: Option<u32>,
    pub sources: Vec<Part>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Part {
    ConfigMap(Files),
    Secret(Files),
    #[serde(rename = "downwardAPI")]
    DownwardApi(Files),
    ServiceAccountToken(Token),
    /// Holds the name of the type, or nothing for a source that is empty.
    #[serde(untagged)]
    Other(BTreeMap<String, IgnoredAny>),
}

impl Part {
    /// The ConfigMap or Secret that it shows.
    pub fn object(&self) -> Option<(Kind, &Files)> {
        match self {
            Self::ConfigMap(files) => Some((Kind::ConfigMap, files)),
            Self::Secret(files) => Some((Kind::Secret, files)),
            _ => None,
        }
    }
}

/// The files of a ConfigMap, a Secret or the downward API; each uses some of the fields.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Files {
    #[serde(alias = "secretName")]
    pub name: String,
    pub optional: bool,
    pub items: Vec<Item>,
    default_mode: Option<u32>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Item {
    pub path: String,
    pub mode: Option<u32>,
    pub key: String,
    pub field_ref: FieldReference,
    pub resource_field_ref: Option<Box<ResourceReference>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Token {
    pub path: String,
    pub audience: String,
    pub expiration_seconds: Option<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Declared {
    EmptyDir(EmptyDir),
    HostPath(HostPath),
    Projected(Projected),
    #[serde(alias = "ephemeral")]
    PersistentVolumeClaim(ClaimSource),
    #[serde(untagged)]
    Part(Part),
}

impl From<Declared> for Source {
    fn from(declared: Declared) -> Self {
        let part = match declared {
            Declared::EmptyDir(dir) => return Self::EmptyDir(dir),
            Declared::HostPath(path) => return Self::HostPath(path),
            Declared::Projected(projected) => return Self::Projected(projected),
            Declared::PersistentVolumeClaim(claim) => return Self::Claim(claim),
            Declared::Part(part) => part,
        };
        let default_mode = match &part {
            Part::ConfigMap(files) | Part::Secret(files) | Part::DownwardApi(files) => files.default_mode,
            Part::ServiceAccountToken(_) => None,
            Part::Other(types) => return Self::Unsupported(types.keys().next().cloned().unwrap_or_default()),
        };
        Self::Projected(Projected { default_mode, sources: vec![part] })
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeMount {
    pub name: String,
    pub mount_path: String,
    pub read_only: bool,
    pub recursive_read_only: String,
    pub mount_propagation: String,
    pub sub_path: String,
    pub sub_path_expr: String,
}
