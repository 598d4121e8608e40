//! What is kept of an object.

mod amounts;
mod networking;
mod pod;
#[cfg(test)]
pub(crate) mod tests;

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::Arc,
};

pub(crate) use amounts::{Amounts, RESOURCE_NAMES};
pub(crate) use pod::{CONTAINERS, Placement, RESTART_COUNT, STATUS_REASON};
use serde::Deserialize;
use serde_json::Value;
use skerry_kinds::toolkit::Json;
use skerry_reconcile::{Labels, Meta, Object, OwnerReference, Resource, discovery::Served};

use crate::{Health, InfoItem, NetworkingInfo, ObjectId, SystemInfo, TRACKING_ID, health};

const KEPT_ANNOTATIONS: [&str; 2] = ["argocd.argoproj.io/", "helm.sh/"];

/// The slim projection of an object. No whole objects are kept.
#[derive(Debug)]
pub struct LiveObject {
    pub id: ObjectId,
    /// In the preferred version.
    pub resource: Resource,
    /// Without labels, and with only Argo CD's and Helm's annotations.
    pub meta: Meta,
    pub health: Option<Health>,
    /// The application that its tracking annotation names, if the annotation names this very object.
    pub instance: Option<Arc<str>>,
    /// A hash of all but the status and the server's bookkeeping: it changes exactly when a diff could.
    pub fingerprint: u64,
    pub(crate) info: Box<[InfoItem]>,
    pub(crate) networking: Option<Box<NetworkingInfo>>,
    particulars: Option<Box<Particulars>>,
}

/// What only one kind has.
#[derive(Debug)]
enum Particulars {
    Pod {
        images: Box<[String]>,
        placement: Option<Placement>,
    },
    Node(Box<Machine>),
    /// The stems of the claims that it makes.
    StatefulSet(Box<[Arc<str>]>),
    /// `NAMESPACE/TEMPLATE-SET`, for a claim whose name ends in an ordinal.
    Claim(Arc<str>),
    /// The ServiceAccount of a token Secret.
    Token(OwnerReference),
}

/// What a tree says of a Node that is a host.
#[derive(Debug, PartialEq)]
pub(crate) struct Machine {
    pub capacity: Amounts,
    pub system_info: SystemInfo,
    pub labels: Labels,
}

/// Projects the objects of one kind, which share its names.
pub(crate) struct Projector {
    resource: Resource,
    group: Arc<str>,
    kind: Arc<str>,
}

impl Projector {
    pub fn new(served: &Served) -> Self {
        let resource = served.resource.clone();
        Self { group: resource.group().into(), kind: (*resource.kind).into(), resource }
    }

    pub fn id(&self, namespace: Arc<str>, name: Arc<str>) -> ObjectId {
        ObjectId { group: self.group.clone(), kind: self.kind.clone(), namespace, name }
    }

    pub fn project(&self, object: Value) -> serde_json::Result<LiveObject> {
        let mut meta = Meta::deserialize(&object["metadata"])?;
        let id = self.id(meta.namespace.clone(), meta.name.clone());
        let networking = networking::of(&id, &meta, &object).map(Box::new);
        let particulars = particulars(&id, &meta, &object).map(Box::new);
        let is_kept = |(key, _): &(&str, &str)| KEPT_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix));
        meta.annotations = meta.annotations.iter().filter(is_kept).collect();
        meta.labels = Labels::default();
        Ok(LiveObject {
            resource: self.resource.clone(),
            health: health(&object),
            instance: meta.annotations.get(TRACKING_ID).and_then(|value| id.tracked_by(value)).map(Arc::from),
            info: info(&id, &object).into(),
            fingerprint: fingerprint(object),
            id,
            meta,
            networking,
            particulars,
        })
    }
}

fn fingerprint(mut object: Value) -> u64 {
    for path in ["status", "metadata.resourceVersion", "metadata.generation", "metadata.managedFields"] {
        object.unset(path);
    }
    BuildHasherDefault::<DefaultHasher>::new().hash_one(object)
}

fn info(id: &ObjectId, object: &Value) -> Vec<InfoItem> {
    let annotation = |key: &str| object["metadata"]["annotations"][key].as_str();
    let annotated = annotation("deployment.kubernetes.io/revision").or(annotation("rollout.argoproj.io/revision"));
    let revision = annotated.map_or(object.int("revision"), |text| text.parse().unwrap_or(0));
    let mut info = Vec::from_iter((revision > 0).then(|| InfoItem::new("Revision", format!("Rev:{revision}"))));
    if id.is("", "Pod") {
        info.extend(pod::info(object));
    } else if id.is("argoproj.io", "Application") {
        info.extend(annotation("argocd.argoproj.io/managed-by-url").map(|url| InfoItem::new("managed-by-url", url)));
    }
    info
}

fn particulars(id: &ObjectId, meta: &Meta, object: &Value) -> Option<Particulars> {
    Some(match (&*id.group, &*id.kind) {
        ("", "Pod") => Particulars::Pod { images: pod::images(object), placement: pod::placement(object) },
        ("", "Node") => Particulars::Node(Box::new(Machine {
            capacity: Amounts::of(object.at("status.capacity")),
            system_info: SystemInfo::deserialize(object.at("status.nodeInfo")).unwrap_or_default(),
            labels: meta.labels.clone(),
        })),
        ("apps", "StatefulSet") => {
            let stem = |template: &Value| format!("{}/{}-{}", id.namespace, template.text("metadata.name"), id.name);
            Particulars::StatefulSet(object.list("spec.volumeClaimTemplates").iter().map(stem).map(Arc::from).collect())
        }
        ("", "PersistentVolumeClaim") => {
            let (stem, _) = id.name.rsplit_once('-').filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok())?;
            Particulars::Claim(format!("{}/{stem}", id.namespace).into())
        }
        ("", "Secret") if object["type"] == "kubernetes.io/service-account-token" => {
            Particulars::Token(OwnerReference {
                api_version: "v1".into(),
                kind: "ServiceAccount".into(),
                name: meta.annotations.get("kubernetes.io/service-account.name")?.into(),
                uid: meta.annotations.get("kubernetes.io/service-account.uid")?.into(),
                ..OwnerReference::default()
            })
        }
        _ => return None,
    })
}

impl LiveObject {
    pub fn version(&self) -> &str {
        self.resource.api_version.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn images(&self) -> &[String] {
        match self.particulars.as_deref() {
            Some(Particulars::Pod { images, .. }) => images,
            _ => &[],
        }
    }

    pub(crate) fn external_urls(&self) -> &[String] {
        self.networking.as_ref().map_or(&[], |networking| &networking.external_urls)
    }

    pub(crate) fn placement(&self) -> Option<&Placement> {
        match self.particulars.as_deref()? {
            Particulars::Pod { placement, .. } => placement.as_ref(),
            _ => None,
        }
    }

    pub(crate) fn machine(&self) -> Option<&Machine> {
        match self.particulars.as_deref()? {
            Particulars::Node(machine) => Some(machine),
            _ => None,
        }
    }

    /// The owners that it names, and the one that a token implies.
    pub(crate) fn owners(&self) -> impl Iterator<Item = &OwnerReference> {
        let implied = match self.particulars.as_deref() {
            Some(Particulars::Token(account)) => Some(account),
            _ => None,
        };
        let named = &self.meta.owner_references;
        named.iter().chain(implied.filter(|account| named.iter().all(|owner| owner.uid != account.uid)))
    }

    /// What its children know it by: its uid, and the stems of a StatefulSet's claims.
    pub(crate) fn handles(&self) -> impl Iterator<Item = &Arc<str>> {
        let stems = match self.particulars.as_deref() {
            Some(Particulars::StatefulSet(stems)) => &**stems,
            _ => &[],
        };
        std::iter::once(&self.meta.uid).chain(stems)
    }

    /// The [`handles`](Self::handles) of its parents.
    pub(crate) fn parent_handles(&self) -> impl Iterator<Item = &Arc<str>> {
        self.owners().map(|owner| &owner.uid).chain(self.claim_stem())
    }

    pub(crate) fn claim_stem(&self) -> Option<&Arc<str>> {
        match self.particulars.as_deref()? {
            Particulars::Claim(stem) => Some(stem),
            _ => None,
        }
    }

    /// The application in its tracking annotation, even in a copied one. That is enough not to be an orphan.
    pub(crate) fn claimant(&self) -> Option<Arc<str>> {
        let copied = || Some(self.meta.annotations.get(TRACKING_ID)?.split_once(':')?.0.into());
        self.instance.clone().or_else(copied)
    }
}

impl Object for LiveObject {
    fn meta(&self) -> &Meta {
        &self.meta
    }
}
