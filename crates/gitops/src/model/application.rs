//! An Application and its spec.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Value, value::RawValue};
use skerry_reconcile::{Key, Meta, Object, Projection, Resource};
use skerry_sources::Source;

use crate::annotations::Options;
use crate::{APPLICATIONS, IN_CLUSTER, IN_CLUSTER_NAME, NAMESPACE};

pub struct Application {
    pub meta: Meta,
    pub spec: Spec,
    /// The whole object, which is many times smaller as text.
    json: Box<RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub project: String,
    source: Option<Source>,
    sources: Vec<Source>,
    pub destination: Destination,
    pub sync_policy: SyncPolicy,
    pub ignore_differences: Vec<IgnoreRule>,
    pub revision_history_limit: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Destination {
    pub server: String,
    pub name: String,
    pub namespace: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncPolicy {
    automated: Option<Automated>,
    pub sync_options: Vec<String>,
    pub retry: Value,
    pub managed_namespace_metadata: Value,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Automated {
    enabled: Option<bool>,
    pub prune: bool,
    pub self_heal: bool,
    pub allow_empty: bool,
}

#[derive(Default, Deserialize, Hash)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoreRule {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub json_pointers: Vec<String>,
    pub jq_path_expressions: Vec<String>,
    pub managed_fields_managers: Vec<String>,
}

impl Application {
    /// The whole object, without its managed fields.
    pub fn to_value(&self) -> Value {
        serde_json::from_str(self.json.get()).expect("the text was parsed when it arrived")
    }

    pub fn sources(&self) -> &[Source] {
        match &self.spec.sources[..] {
            [] => self.spec.source.as_slice(),
            several => several,
        }
    }

    pub fn is_automated(&self) -> bool {
        self.automation().is_some()
    }

    pub(crate) fn automation(&self) -> Option<Automated> {
        self.spec.sync_policy.automated.filter(|automated| automated.enabled != Some(false))
    }

    pub(crate) fn project(&self) -> &str {
        if self.spec.project.is_empty() { "default" } else { &self.spec.project }
    }

    pub(crate) fn options(&self) -> Options<'_> {
        Options::of(&self.spec.sync_policy.sync_options)
    }

    pub(crate) fn instance(&self) -> Arc<str> {
        instance(&self.meta.key())
    }
}

/// An application's name in tracking annotations.
pub fn instance(key: &Key) -> Arc<str> {
    if &*key.namespace == NAMESPACE { key.name.clone() } else { format!("{}_{}", key.namespace, key.name).into() }
}

impl Destination {
    pub fn check(&self) -> Result<(), String> {
        match (self.server.trim_end_matches('/'), self.name.as_str()) {
            (IN_CLUSTER, "") | ("", IN_CLUSTER_NAME) => Ok(()),
            ("", "") => Err("the destination names neither a server nor a cluster".into()),
            (other, "") | ("", other) => Err(format!(
                "cluster {other:?} not found: the only destination is this cluster, {IN_CLUSTER} or {IN_CLUSTER_NAME}"
            )),
            (server, name) => Err(format!("the destination cannot have both a name and a server: {name}, {server}")),
        }
    }
}

impl<'de> Deserialize<'de> for Application {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Parts {
            metadata: Meta,
            spec: Spec,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let Parts { metadata, spec } = serde_json::from_str(json.get()).map_err(D::Error::custom)?;
        Ok(Self { meta: metadata, spec, json })
    }
}

impl Object for Application {
    fn meta(&self) -> &Meta {
        &self.meta
    }
}

impl Projection for Application {
    const RESOURCE: Resource = APPLICATIONS;
}
